// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads a segment's files: its description, contexts, processes, images and stacks. */
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/store/fields.h"
#include "libop/store/loader.h"
#include "libop/store/samples.h"

/*
 * Consumes an error from opening a file. One that means a missing or damaged file is dropped,
 * because the caller will find blocks missing and warn. Any other is returned with the path.
 */
static op_must_check struct op_error *ignore_if_damage(struct op_segment_loader *l,
						       const char *name, struct op_error *err)
{
	if (!err || err->code == ENOENT || err->code == EIO || err->code == EINVAL ||
	    err->code == EISDIR || err->code == EFBIG) {
		op_error_destroy(err);
		return NULL;
	}
	OP_TRY(op_error_wrap(op_error_except(err, EACCES), "cannot read %s/%s", l->path, name));
	return op_error_os(EACCES, OP_READ_CURE, "cannot read %s/%s", l->path, name);
}

static struct op_committed_file committed(const struct op_segment_loader *l, uint64_t number)
{
	return number < l->log.files.n ? l->log.files.v[number] : (struct op_committed_file){ 0 };
}

/* Steps through the blocks in the first @length bytes. */
static bool next_committed(struct op_segment_loader *l, uint64_t length)
{
	return l->blocks.off < length && op_block_next(&l->blocks) && l->blocks.off <= length;
}

static void check_file_end(struct op_segment_loader *l, const char *name, uint64_t length)
{
	if (l->blocks.damaged || l->blocks.torn || l->blocks.off != length)
		op_loader_warn_damaged(l, name);
}

struct op_error *op_loader_read_contexts(struct op_segment_loader *l, struct op_reader *r)
{
	uint64_t number = op_read_varint(r);
	struct op_reader column = op_read_column(r);

	for (; op_reader_left(&column); number++) {
		struct op_context context;

		op_read_context(&column, &context);
		if (column.failed || number >= OP_SEGMENT_CONTEXTS_MAX) {
			op_reader_fail(r);
			break;
		}
		if (l->request->detail == OP_DETAIL_TOTALS)
			context.tgid = context.tid = context.cpu = OP_NONE;
		context.app = op_strings_add(&l->profile->strings, context.app ?: "");
		context.started_as = op_strings_add(&l->profile->strings, context.started_as ?: "");
		context.comm = op_strings_add(&l->profile->strings, context.comm ?: "");
		context.cgroup = op_strings_add(&l->profile->strings, context.cgroup ?: "");
		context.probe = op_strings_add(&l->profile->strings, context.probe ?: "");
		OP_TRY_ALLOC(context.app && context.started_as && context.comm && context.cgroup &&
			     context.probe);
		OP_TRY(op_vec_resize(&l->contexts, op_max(l->contexts.n, number + 1)));
		l->contexts.v[number] = (struct stored_context){ .context = context,
								 .present = true,
								 .event = OP_NONE };
	}
	return NULL;
}

/* Reads a file that is not an image's. */
static op_must_check struct op_error *read_shared(struct op_segment_loader *l, const char *name,
						  uint32_t number)
{
	uint64_t length = committed(l, number).length;

	if (!length)
		return NULL;
	OP_TRY(ignore_if_damage(l, name, op_block_open(&l->blocks, l->dir, name)));
	while (next_committed(l, length)) {
		struct op_reader r = op_block_payload(&l->blocks);

		if (l->blocks.kind == OP_BLOCK_CONTEXTS)
			OP_TRY(op_loader_read_contexts(l, &r));
		else if (l->blocks.kind == OP_BLOCK_PROCESSES && l->request->processes)
			OP_TRY(op_processes_read(&r, l->profile, &l->processes));
		else if (l->blocks.kind == OP_BLOCK_COMMAND_LINES)
			OP_TRY(op_command_lines_read(&r, l->profile, &l->processes));
		else if (l->blocks.kind == OP_BLOCK_STACKS)
			OP_TRY(op_tree_read(&l->tree, &r));
		else if (l->blocks.kind == OP_BLOCK_SEGMENT && !l->log.description.size)
			op_put_bytes(&l->log.description, r.data, r.size);
		l->blocks.damaged |= r.failed;
	}
	check_file_end(l, name, length);
	return NULL;
}

/* A user who may read the session, but not its command lines, gets all the rest. */
static op_must_check struct op_error *read_command_lines(struct op_segment_loader *l)
{
	bool hidden = committed(l, OP_FILE_COMMAND_LINES).length &&
		      faccessat(l->dir, OP_STORE_COMMAND_LINES, R_OK, AT_EACCESS) < 0 &&
		      (errno == EACCES || errno == ENOENT);

	l->profile->command_lines_denied |= hidden;
	return hidden ? NULL : read_shared(l, OP_STORE_COMMAND_LINES, OP_FILE_COMMAND_LINES);
}

struct op_error *op_loader_read_description(struct op_segment_loader *l, bool *wanted)
{
	struct op_reader r = op_reader_of(l->log.description.data, l->log.description.size);
	struct op_origin origin;

	op_read_origin(&r, &origin);

	uint64_t n_events = op_read_varint(&r);

	*wanted = r.failed || !l->request->want_origin ||
		  l->request->want_origin(l->request->data, &origin);
	if (r.failed || !*wanted || n_events > OP_SEGMENT_EVENTS_MAX)
		return NULL;
	OP_TRY(op_profile_origin(l->profile, &origin, &l->origin));
	while (l->events.n < n_events) {
		struct op_event event;
		uint32_t index;

		op_read_event(&r, &event);
		if (r.failed)
			break;
		OP_TRY(op_profile_event(l->profile, &event, &index));
		OP_TRY(op_vec_push(&l->events, index));
	}
	return NULL;
}

/* Reads the image's number from the first valid block, and leaves that block current. */
static bool find_image_number(struct op_segment_loader *l, struct op_reader *r, uint64_t *number)
{
	while (op_block_next(&l->blocks)) {
		*r = op_block_payload(&l->blocks);
		*number = op_read_varint(r);
		if (!r->failed && *number < OP_SEGMENT_IMAGES_MAX)
			return true;
		l->blocks.damaged = true;
	}
	return false;
}

static op_must_check struct op_error *load_ident(struct op_segment_loader *l, const char *name,
						 struct op_reader r, uint32_t *index)
{
	struct op_ident ident;

	op_read_ident(&r, &ident);
	if (l->blocks.kind != OP_BLOCK_IMAGE || r.failed) {
		ident = (struct op_ident){ .kind = OP_IMAGE_FILE,
					   .path = op_basename(name),
					   .problem = "its description in the session is damaged" };
		l->blocks.damaged = true;
	}
	*index = l->all_images;
	return *index == OP_NONE ? op_profile_image(l->profile, &ident, l->request->root, index) :
				   NULL;
}

static op_must_check struct op_error *load_functions(struct op_segment_loader *l,
						     struct op_reader *r, uint32_t number)
{
	const struct op_profile_image *image = &l->profile->images.v[l->images.v[number]];
	size_t i = image->functions.n;

	OP_TRY(op_functions_read(r, l->profile, l->images.v[number]));
	if (!l->lists_definitions || image->ident.kind != OP_IMAGE_RUNTIME)
		return NULL;
	for (; i < image->functions.n; i++)
		OP_TRY(op_vec_push(&l->definitions, (struct loaded_definition){
							    .number = number,
							    .end = l->blocks.off,
							    .function = image->functions.v[i] }));
	return NULL;
}

static op_must_check struct op_error *load_image_block(struct op_segment_loader *l,
						       const char *name, uint32_t number)
{
	struct op_committed_file file = committed(l, OP_FILE_IMAGES + number);
	struct op_block_reader *b = &l->blocks;

	if (b->kind == OP_BLOCK_COUNTS && b->off > file.first && b->off <= file.last) {
		OP_TRY(op_vec_push(&l->deferred,
				   (struct deferred_counts){ .number = number,
							     .file = name,
							     .end = b->off,
							     .at = l->counts.size,
							     .size = b->stored.size,
							     .compressed = b->compressed }));
		op_put_bytes(&l->counts, b->stored.data, b->stored.size);
		return op_buffer_error(&l->counts);
	}
	if ((b->kind != OP_BLOCK_FUNCTIONS && b->kind != OP_BLOCK_CODE) ||
	    l->request->detail != OP_DETAIL_SITES)
		return NULL;

	struct op_reader r = op_block_payload(b);

	op_read_varint(&r);
	if (b->kind == OP_BLOCK_FUNCTIONS)
		OP_TRY(load_functions(l, &r, number));
	else
		OP_TRY(op_code_block_read(&r, l->profile, l->images.v[number]));
	b->damaged |= r.failed;
	return NULL;
}

/* Loads one image's file. Sets *@unknown to @name if it is too damaged to say which image. */
static op_must_check struct op_error *read_image(struct op_segment_loader *l, const char *name,
						 const char **unknown)
{
	struct op_reader first;
	uint64_t number;

	OP_TRY(ignore_if_damage(l, name, op_block_open(&l->blocks, l->dir, name)));
	if (!find_image_number(l, &first, &number)) {
		*unknown = name;
		return NULL;
	}

	uint64_t length = committed(l, OP_FILE_IMAGES + number).length;

	/* Skip a file that is not committed yet, or that is a copy of one already read. */
	if (!length || l->images.v[number] != OP_NONE)
		return NULL;
	OP_TRY(load_ident(l, name, first, &l->images.v[number]));
	for (bool more = l->blocks.off <= length; more; more = next_committed(l, length))
		OP_TRY(load_image_block(l, name, (uint32_t)number));
	check_file_end(l, name, length);
	return NULL;
}

static op_must_check struct op_error *read_images(struct op_segment_loader *l)
{
	op_auto_closedir DIR *dir = op_open_dir(l->dir, OP_STORE_IMAGES, 0);
	const char *unknown = OP_STORE_IMAGES;

	if (!dir)
		OP_TRY(ignore_if_damage(
			l, unknown,
			op_error_os(errno == ENOTDIR ? ENOENT : errno, NULL, "cannot list it")));
	while (OP_FILE_IMAGES + l->images.n < l->log.files.n)
		OP_TRY(op_vec_push(&l->images, OP_NONE));
	for (const struct dirent *entry; dir && (entry = op_next_entry(dir));) {
		const char *path = op_short_path(OP_STORE_IMAGES "/%s", entry->d_name);
		const char *name = op_strings_add(&l->file_names, path);

		OP_TRY(name ? read_image(l, name, &unknown) : op_error_nomem());
	}
	for (size_t i = 0; i < l->images.n; i++) {
		if (l->images.v[i] == OP_NONE && committed(l, OP_FILE_IMAGES + i).length) {
			op_loader_warn_damaged(l, unknown);
			break;
		}
	}
	return NULL;
}

/* Whether the segment has a sampled event whose period the kernel varies. */
static bool has_varying_period(const struct op_segment_loader *l)
{
	op_vec_each(index, &l->events)
		if (l->profile->events.v[*index].frequency && !l->profile->events.v[*index].period)
			return true;
	return false;
}

static bool has_runtime_image(const struct op_segment_loader *l)
{
	op_vec_each(index, &l->images)
		if (*index != OP_NONE &&
		    l->profile->images.v[*index].ident.kind == OP_IMAGE_RUNTIME)
			return true;
	return false;
}

struct op_error *op_loader_read_tables(struct op_segment_loader *l, int dir, const char *path,
				       bool *abandoned, bool *wanted)
{
	const struct op_load_request *request = l->request;

	*wanted = false;
	op_loader_begin_segment(l, dir, path);
	OP_TRY(ignore_if_damage(
		l, OP_STORE_COMMIT,
		op_commit_log_read(&l->log, &l->blocks, dir, request->since, request->until)));
	if (l->log.damaged || l->blocks.damaged)
		op_loader_warn_damaged(l, OP_STORE_COMMIT);
	/*
	 * An abandoned segment lacks only the samples after its last commit. If none of its commits
	 * is in the selected time range, that is not worth a warning.
	 */
	*abandoned = !l->log.closed && !l->log.live && !l->warned &&
		     (l->log.sum.end || !(request->since || request->until));
	if (!l->log.sum.end)
		return NULL;
	OP_TRY(read_shared(l, OP_STORE_CONTEXTS, OP_FILE_CONTEXTS));
	OP_TRY(op_loader_read_description(l, wanted));
	*abandoned &= *wanted;
	*wanted &= !request->survey_segments || has_varying_period(l);
	if (!*wanted)
		return NULL;
	if (request->processes)
		OP_TRY(read_command_lines(l));
	OP_TRY(read_images(l));
	if (request->stacks || (request->runtime_stacks && has_runtime_image(l)))
		OP_TRY(read_shared(l, OP_STORE_STACKS, OP_FILE_STACKS));
	if (!request->stacks)
		op_tree_find_runtimes(&l->tree, l->profile, l->images.v, l->images.n);
	return NULL;
}
