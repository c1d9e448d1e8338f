// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/store/walk.h"

#include <xxhash.h>

#include "libop/base/search.h"
#include "libop/store/loader.h"

#define BY_BLOCK (op_cmp(a->number, b->number) ?: op_cmp(a->end, b->end))

OP_DEFINE_ORDER(compare_counts, struct deferred_counts, BY_BLOCK)
OP_DEFINE_ORDER(compare_definitions, struct loaded_definition,
		BY_BLOCK ?: op_cmp(a->function.start, b->function.start))

/* How many of the sorted @blocks lie before image @n_image, or within its first @length bytes. */
#define blocks_up_to(blocks, n_image, length)                          \
	op_partition_point(at, (blocks)->n,                            \
			   (op_cmp((blocks)->v[at].number, n_image) ?: \
				    op_cmp((blocks)->v[at].end, length)) <= 0)

/* Steps to the next intact commit, and decodes it into the loader's log. */
static op_must_check struct op_error *next_record(struct op_commit_walk *walk)
{
	struct op_block_reader *blocks = &walk->blocks;
	struct op_commit_log *log = &walk->loader->log;

	walk->commit = NULL;
	/* The file may have grown since the other files were read. */
	while (!walk->commit && op_block_next(blocks) && blocks->off <= walk->log.length) {
		op_buffer_cut(&log->unsampled, 0);
		OP_TRY(op_commit_log_add(log, blocks, 0, 0));
		if (log->length != blocks->off)
			continue;
		walk->commit = &log->record;
		walk->mark.offset = blocks->off;
		walk->mark.checksum = XXH3_64bits(blocks->stored.data, blocks->stored.size);
	}
	return NULL;
}

static op_must_check struct op_error *seek(struct op_commit_walk *walk, struct op_commit_mark after)
{
	size_t first = walk->blocks.off;

	if (!after.offset)
		return NULL;
	do
		OP_TRY(next_record(walk));
	while (walk->commit && walk->mark.offset < after.offset);
	if (walk->mark.offset != after.offset || walk->mark.checksum != after.checksum) {
		op_commit_log_clear(&walk->loader->log);
		walk->blocks.off = first;
		walk->mark = (struct op_commit_mark){ 0 };
	}
	return NULL;
}

struct op_error *op_commit_walk_open(struct op_commit_walk *walk, int dir, const char *path,
				     struct op_commit_mark after, const struct op_notices *notices)
{
	bool wanted;

	op_profile_init(&walk->profile);
	walk->request = (struct op_load_request){
		.stacks = true, .times = true, .processes = true, .notices = notices
	};
	OP_TRY(op_segment_loader_create(&walk->request, &walk->profile, &walk->loader));

	struct op_segment_loader *l = walk->loader;

	l->lists_definitions = true;
	OP_TRY(op_loader_read_tables(l, dir, path, &walk->abandoned, &wanted));
	walk->log = l->log;
	l->log = (struct op_commit_log){ 0 };
	if (!wanted)
		return NULL;
	op_profile_sort_functions(&walk->profile);
	op_vec_sort(&l->deferred, compare_counts);
	op_vec_sort(&l->definitions, compare_definitions);
	OP_TRY(op_error_wrap(op_block_open(&walk->blocks, dir, OP_STORE_COMMIT), "cannot read %s",
			     path));
	return seek(walk, after);
}

/* Loads the blocks that the current commit added to the file of image @number. */
static op_must_check struct op_error *load_growth(struct op_commit_walk *walk, uint32_t number,
						  uint64_t length)
{
	struct op_segment_loader *l = walk->loader;
	uint64_t before = l->log.files.v[OP_FILE_IMAGES + number].first;

	if (number >= l->images.n || l->images.v[number] == OP_NONE)
		return NULL;
	if (!before)
		OP_TRY(op_vec_push(&walk->new_images, l->images.v[number]));
	for (size_t i = blocks_up_to(&l->definitions, number, before),
		    end = blocks_up_to(&l->definitions, number, length);
	     i < end; i++)
		OP_TRY(op_vec_push(
			&walk->new_definitions,
			(struct op_new_definition){ .image = l->images.v[number],
						    .function = l->definitions.v[i].function }));
	for (size_t i = blocks_up_to(&l->deferred, number, before),
		    end = blocks_up_to(&l->deferred, number, length);
	     i < end; i++)
		OP_TRY(op_loader_add_counts(l, &l->deferred.v[i]));
	return NULL;
}

struct op_error *op_commit_walk_next(struct op_commit_walk *walk)
{
	struct op_segment_loader *l = walk->loader;
	struct op_profile *profile = &walk->profile;
	uint64_t committed = 0;

	/* This makes the log note each file's length before the commit, as its @first. */
	op_vec_each(file, &l->log.files)
		file->last = 0;
	OP_TRY(next_record(walk));
	if (!walk->commit)
		return NULL;
	op_table_clear(&profile->samples);
	profile->unsampled.n = walk->new_images.n = walk->new_definitions.n = 0;
	profile->tick = l->samples_read = 0;
	profile->stats = walk->commit->stats;
	op_vec_each(file, &walk->commit->files) {
		committed += file->samples;
		if (file->number >= OP_FILE_IMAGES)
			OP_TRY(load_growth(walk, (uint32_t)(file->number - OP_FILE_IMAGES),
					   file->length));
	}
	profile->stats.n[OP_STAT_LOST_DAMAGED] += committed - op_min(committed, l->samples_read);
	return op_loader_add_unsampled(l);
}

void op_commit_walk_deinit(struct op_commit_walk *walk)
{
	op_segment_loader_destroyp(&walk->loader);
	op_profile_deinit(&walk->profile);
	op_commit_log_deinit(&walk->log);
	op_block_reader_deinit(&walk->blocks);
	op_vec_deinit(&walk->new_images);
	op_vec_deinit(&walk->new_definitions);
}
