// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/collect/mappings.h"

#include "daemon/collect/linked.h"
#include "daemon/collect/moved_text.h"
#include "libop/base/clock.h"
#include "libop/image/anonymous.h"

#define SEARCH_EVERY_NS OP_NS_PER_S
/* In CPU time, which a comparison spends on a thread and on a look at all the mappings. */
#define COMPARE_BURST_NS (20 * OP_NS_PER_MS)

enum {
	PRUNE_ABOVE_MIN = 1024,
	/* Reading /proc takes time for each line, so the next pruning waits for this many notes. */
	NOTES_PER_LINE = 4,
	/* One process's snapshots get 1/10 of the time, or they would make us lose more notes. */
	READ_SHARE = 10,
	READ_FREE_NS = 5 * OP_NS_PER_MS,
	SNAPSHOT_BYTES_MAX = 8 << 20, /* of the images that one snapshot opens */
};

enum views {
	NEITHER = 0,
	PRESENT = 1,
	LATER = 2,
	BOTH = PRESENT | LATER
};

static void set_image(struct op_image **place, struct op_image *image)
{
	op_image_get(image);
	op_image_put(*place);
	*place = image;
}

static void set_unchecked(struct op_process *process, struct op_mapping text)
{
	set_image(&process->unchecked.image, text.image);
	process->unchecked = text;
}

static void drop_later_view(struct op_process *process)
{
	op_address_space_deinit(&process->later.space);
	set_image(&process->later.exe, NULL);
	process->later.from = 0;
	process->later.is_snapshot = process->later.is_pruned = false;
	process->later.gap = 0;
}

/* Makes sure that there is a later view, which takes effect no earlier than @from. */
static void defer(struct op_process *process, uint64_t from)
{
	/* A child must inherit what is deferred but not what is pruned, so the two never mix. */
	if (process->later.is_pruned)
		drop_later_view(process);
	if (!process->later.from)
		op_address_space_copy(&process->later.space, &process->space);
	process->later.from = op_max(process->later.from, from);
}

void op_mappings_deinit(struct op_process *process)
{
	drop_later_view(process);
	op_address_space_deinit(&process->space);
	set_image(&process->space.jit, NULL);
	set_image(&process->exe, NULL);
	set_unchecked(process, (struct op_mapping){ 0 });
}

void op_mappings_advance(struct op_process *process, uint64_t time)
{
	if (!process->later.from || time < process->later.from)
		return;
	op_address_space_copy(&process->space, &process->later.space);
	if (process->later.is_snapshot) {
		set_image(&process->exe, process->later.exe);
		process->gap = process->later.gap;
	}
	drop_later_view(process);
}

static op_must_check struct op_error *place(struct op_process *process, enum views views,
					    struct op_mapping mapping)
{
	if (views & PRESENT)
		OP_TRY(op_address_space_map(&process->space, &mapping));
	if (views & LATER && process->later.from)
		OP_TRY(op_address_space_map(&process->later.space, &mapping));
	return NULL;
}

/* A NULL @image stands for anonymous memory. */
static op_must_check struct op_error *place_map(struct op_images *images,
						struct op_process *process, enum views views,
						const struct op_map_desc *map,
						struct op_image *image)
{
	if (!strcmp(map->path, "[uprobes]"))
		process->uprobe_slots = map->start;
	if (!image && !process->space.jit) {
		OP_TRY(op_images_jit(images, map->tgid, map->tid, &process->space.jit));
		process->later.space.jit = process->space.jit;
	}
	return place(process, views,
		     (struct op_mapping){ .start = map->start,
					  .end = map->start + map->size,
					  .offset = image ? map->offset : map->start,
					  .image = image ?: process->space.jit });
}

/* Until the file is known to have had its present contents, an image without names stands in. */
static op_must_check struct op_error *add_image(struct op_images *images,
						struct op_process *process, enum views views,
						const struct op_map_desc *map,
						struct op_image *image)
{
	uint64_t valid_from = image ? op_image_valid_from(image, map->time) : 0;
	op_cleanup(op_image_putp) struct op_image *predecessor = NULL;

	if (!valid_from)
		return place_map(images, process, views, map, image);
	OP_TRY(op_image_predecessor(image, &predecessor));
	defer(process, valid_from);
	OP_TRY(place_map(images, process, views & PRESENT, map, predecessor));
	return place_map(images, process, views & LATER, map, image);
}

static bool is_linked(const struct op_process *process, struct op_image *image)
{
	struct op_linked linked;

	op_linked_find(&linked, &process->space, process->exe);
	return op_linked_has(&linked, image);
}

/*
 * A library whose file is gone, or is being written, also shows as no ELF file. Its successor may
 * have its inode number and its address by now, so /proc and memory say nothing about it.
 */
static bool may_be_library(struct op_image *image, const struct op_image *replaced)
{
	char byte;

	return image && (!strcmp(op_image_path(image), op_image_path(replaced)) ||
			 !op_image_read(image, 0, &byte, 1));
}

/*
 * Whether @map, whose @image is no ELF file, holds a copy of the @text that it replaces. If its
 * memory cannot tell, it is taken for a copy unless the text may have been unloaded.
 */
static bool keeps_text(struct op_process *process, const struct op_map_desc *map,
		       struct op_image *image, struct op_mapping text)
{
	if (may_be_library(image, text.image) && !is_linked(process, text.image))
		return false;

	enum op_likeness likeness = op_compare_text(map->tid, &text);

	/* A library may have been loaded there again since. */
	if (likeness == OP_TEXT_SAME && (text.image == process->exe || op_is_still_mapped(map)))
		return true;
	if (likeness == OP_TEXT_DIFFERS)
		return false;
	set_unchecked(process, text);
	return is_linked(process, text.image);
}

static op_must_check struct op_error *
add_possible_copy(struct op_images *images, struct op_process *process, enum views views,
		  const struct op_map_desc *map, struct op_image *image)
{
	const struct op_address_space *space =
		views & PRESENT ? &process->space : &process->later.space;
	uint64_t end = map->start + map->size;
	op_cleanup(op_address_space_deinit) struct op_address_space copies = { 0 };
	struct op_mapping copy;

	op_address_space_each_in(old, space, map->start, end) {
		struct op_mapping text = op_mapping_within(*old, map->start, end);

		/*
		 * A file's first mapping spans all its segments, and no note says that the gaps
		 * between them are unmapped again. Those of 64 KB alignment have room for other code.
		 */
		if (!op_image_is_whole_elf(text.image) ||
		    !op_image_has_code(text.image, text.offset, text.end - text.start))
			continue;
		if (!op_ration_allows(&process->comparisons, OP_RATION_PARTS, COMPARE_BURST_NS)) {
			set_unchecked(process, text);
			continue;
		}

		uint64_t cpu_ns = op_clock_ns(CLOCK_THREAD_CPUTIME_ID);

		if (keeps_text(process, map, image, text))
			OP_TRY(op_address_space_map(&copies, &text));
		op_ration_charge(&process->comparisons, OP_RATION_PARTS,
				 op_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns);
	}
	OP_TRY(add_image(images, process, views, map, image));
	op_address_space_each(text, &copies) {
		OP_TRY(place(process, views, *text));
		process->moved_exe |= text->image == process->exe;
	}
	if (!image && !copies.n && process->moved_exe && process->exe &&
	    op_find_copied_text(map, process->exe, &copy))
		return place(process, views, copy);
	return NULL;
}

struct op_error *op_mappings_add(struct op_images *images, struct op_process *process,
				 const struct op_map_desc *map, uint64_t time, uint64_t lost_until)
{
	enum views views = time >= process->read_at ? BOTH : NEITHER;
	op_cleanup(op_image_putp) struct op_image *image = NULL;
	struct op_mapping doubted =
		op_mapping_within(process->unchecked, map->start, map->start + map->size);

	if (process->later.is_snapshot && time >= lost_until)
		views |= PRESENT;
	if (views == NEITHER)
		return NULL;
	process->mapped_at = time;
	OP_TRY(op_images_open(images, map, &image));
	if (image && process->wants_exe) {
		set_image(&process->exe, image);
		process->wants_exe = false;
	}
	/* Put the text back, so that it is compared with the new mapping as any other would be. */
	if (doubted.start < doubted.end) {
		OP_TRY(place(process, views, doubted));
		set_unchecked(process, (struct op_mapping){ 0 });
	}
	if (image && op_image_is_whole_elf(image))
		OP_TRY(add_image(images, process, views, map, image));
	else
		OP_TRY(add_possible_copy(images, process, views, map, image));
	if (!process->later.from &&
	    process->space.n > op_max(process->prune_above, (size_t)PRUNE_ABOVE_MIN))
		return op_mappings_prune(process, map->tid);
	return NULL;
}

/*
 * The child gets a JIT image of its own, because from now on the two may put different code at the
 * same anonymous address.
 */
struct op_error *op_mappings_inherit(struct op_images *images, struct op_process *child,
				     const struct op_process *parent, uint64_t time)
{
	if (parent->space.jit)
		OP_TRY(op_images_jit_fork(images, parent->space.jit, child->tgid, child->tgid, time,
					  &child->space.jit));
	child->later.space.jit = child->space.jit;
	op_address_space_copy(&child->space, &parent->space);
	set_image(&child->exe, parent->exe);
	set_unchecked(child, parent->unchecked);
	child->gap = parent->gap;
	child->moved_exe = parent->moved_exe;
	child->mapped_at = child->pruned_at = time;
	child->prune_above = op_max(parent->prune_above, 2 * parent->space.n);
	/* The parent may map more between the fork and its snapshot. */
	child->wants_read = parent->wants_read || parent->later.is_snapshot;
	/* What the parent has unmapped since the fork lives on in the child. */
	if (!parent->later.is_snapshot && !parent->later.is_pruned) {
		op_address_space_copy(&child->later.space, &parent->later.space);
		child->later.from = parent->later.from;
	}
	return NULL;
}

static void evict_later_view(struct op_process *process)
{
	if (!process->later.from)
		return;
	op_linked_keep(&process->later.space, process->later.exe ?: process->exe);
	process->later.gap = OP_END_EVICTED;
}

static void forget_all(struct op_process *process)
{
	op_address_space_deinit(&process->space);
	set_image(&process->exe, NULL);
}

static op_must_check struct op_error *read_snapshot(struct op_images *images,
						    struct op_process *process, uint32_t tid)
{
	op_cleanup(op_maps_close) struct op_maps_reader maps;
	op_cleanup(op_text_search_deinit) struct op_text_search search = { .images = images };
	struct op_later_view *later = &process->later;
	size_t bytes_before = op_images_bytes(images);
	struct op_mapping copy;

	if (!op_maps_open(&maps, process->tgid, tid))
		return NULL;
	search.exe = maps.exe;
	while (op_maps_next_any(&maps)) {
		op_cleanup(op_image_putp) struct op_image *image = NULL;

		if (op_images_bytes(images) > bytes_before + SNAPSHOT_BYTES_MAX) {
			evict_later_view(process);
			op_images_trim(images);
			bytes_before = op_images_bytes(images);
		}
		if (maps.is_code) {
			OP_TRY(op_images_open(images, &maps.map, &image));
			OP_TRY(place_map(images, process, LATER, &maps.map, image));
		}
		if (maps.is_code && !image && search.exe_image &&
		    op_find_copied_text(&maps.map, search.exe_image, &copy))
			OP_TRY(place(process, LATER, copy));
		if (image && maps.exe && !strcmp(maps.exe, maps.map.path))
			set_image(&later->exe, image);
		OP_TRY(op_text_search_add(&search, &maps.map,
					  maps.is_code &&
						  !(image && op_image_is_whole_elf(image))));
	}
	op_address_space_each(text, &search.found)
		OP_TRY(place(process, LATER, *text));
	process->moved_exe = search.exe_image;
	if (!later->exe)
		set_image(&later->exe, search.exe_image);
	process->prune_above = later->space.n + NOTES_PER_LINE * maps.n_lines;
	return NULL;
}

/* Whether all of @part is also in @whole. */
static bool is_within(const struct op_address_space *part, const struct op_address_space *whole)
{
	op_address_space_each(m, part) {
		const struct op_mapping *same = op_address_space_find(whole, m->start);

		if (!same || same->image != m->image ||
		    same->start - same->offset != m->start - m->offset)
			return false;
	}
	return true;
}

struct op_error *op_mappings_read(struct op_images *images, struct op_process *process,
				  uint32_t tid, uint64_t lost_until)
{
	bool is_stale = process->known_at < lost_until;
	uint64_t began = op_clock_ns(CLOCK_MONOTONIC), cpu_ns;

	drop_later_view(process);
	set_unchecked(process, (struct op_mapping){ 0 });
	process->wants_exe = process->in_exec = false;
	if (lost_until)
		process->gap = OP_END_UNTRUSTED;
	if (began < process->next_read) {
		forget_all(process);
		return NULL;
	}
	cpu_ns = op_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	process->read_at = process->known_at = process->mapped_at = process->pruned_at = began;
	process->later.from = began;
	process->later.is_snapshot = true;
	process->wants_read = false;

	/* The old images stay open meanwhile, since their files may be hard to find again. */
	struct op_error *err = read_snapshot(images, process, tid);

	process->later.from = op_clock_ns(CLOCK_MONOTONIC);
	cpu_ns = op_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	if (lost_until && cpu_ns > READ_FREE_NS)
		process->next_read = began + READ_SHARE * cpu_ns;
	if (is_stale) {
		/* Only an exec removes these, and it would have changed them. */
		op_linked_keep(&process->space, process->exe);
		if (!process->exe || !is_within(&process->space, &process->later.space))
			forget_all(process);
	}
	if (err || !process->later.space.n) {
		drop_later_view(process);
		process->read_at = lost_until;
	}
	return err;
}

/* perf_event does not report mremap(), so an unknown address is looked for in /proc. */
static op_must_check struct op_error *search(struct op_images *images, struct op_process *process,
					     uint32_t tid, uint64_t ip)
{
	op_cleanup(op_maps_close) struct op_maps_reader maps;
	op_cleanup(op_image_putp) struct op_image *image = NULL;

	for (bool open = op_maps_open(&maps, process->tgid, tid); open && op_maps_next(&maps);) {
		if (ip - maps.map.start >= maps.map.size)
			continue;
		OP_TRY(op_images_open(images, &maps.map, &image));
		defer(process, op_clock_ns(CLOCK_MONOTONIC));
		return place_map(images, process, LATER, &maps.map, image);
	}
	return NULL;
}

static bool has_unchecked(const struct op_process *process, const struct op_user_frame *frames,
			  uint32_t n)
{
	const struct op_mapping *text = &process->unchecked;
	const struct op_mapping *now =
		text->image ? op_address_space_find(&process->space, text->start) : NULL;

	for (uint32_t i = 0; now && i < n; i++) {
		uint64_t address = frames[i].offset - now->offset + now->start;

		if (frames[i].image == now->image && address >= text->start && address < text->end)
			return true;
	}
	return false;
}

/* Code has run in the place of the unchecked text, so by now it has been written. */
struct op_error *op_mappings_check(struct op_images *images, struct op_process *process,
				   uint32_t tid, const struct op_user_frame *frames, uint32_t n,
				   bool *changed)
{
	*changed = false;
	if (!has_unchecked(process, frames, n))
		return NULL;

	struct op_mapping text = process->unchecked;
	op_cleanup(op_image_putp) __attribute__((unused)) struct op_image *held = text.image;
	const struct op_map_desc anonymous = { .tgid = process->tgid,
					       .tid = tid,
					       .start = text.start,
					       .size = text.end - text.start,
					       .path = "" };
	enum op_likeness likeness = op_compare_text(tid, &text);
	bool is_believed = op_address_space_find(&process->space, text.start)->image == text.image;

	process->unchecked = (struct op_mapping){ 0 };
	*changed = is_believed ? likeness == OP_TEXT_DIFFERS :
				 likeness == OP_TEXT_SAME && op_is_still_mapped(&anonymous);
	if (!*changed)
		return NULL;
	return is_believed ? place_map(images, process, BOTH, &anonymous, NULL) :
			     place(process, BOTH, text);
}

struct op_error *op_mappings_sampled(struct op_images *images, struct op_process *process,
				     uint32_t tid, uint64_t ip, uint64_t time)
{
	if (time - process->searched_at < SEARCH_EVERY_NS || process->later.is_snapshot ||
	    op_address_space_find(&process->space, ip))
		return NULL;
	process->searched_at = time;
	return search(images, process, tid, ip);
}

struct op_error *op_mappings_prune(struct op_process *process, uint32_t tid)
{
	op_cleanup(op_maps_close) struct op_maps_reader maps;
	op_cleanup(op_address_space_deinit) struct op_address_space live = {
		.jit = process->space.jit
	};
	bool open = op_maps_open(&maps, process->tgid, tid);
	uint64_t end = 0;

	process->pruned_at = op_clock_ns(CLOCK_MONOTONIC);
	process->prune_above = 2 * process->space.n;
	op_address_space_copy(&live, &process->space);
	for (; open && op_maps_next(&maps); end = maps.map.start + maps.map.size)
		OP_TRY(op_address_space_unmap(&live, end, maps.map.start));
	if (!end || ferror(maps.file) || process->later.from)
		return NULL;
	OP_TRY(op_address_space_unmap(&live, end, UINT64_MAX));
	process->prune_above = live.n + NOTES_PER_LINE * maps.n_lines;
	if (live.root != process->space.root) {
		op_address_space_copy(&process->later.space, &live);
		process->later.is_pruned = true;
		process->later.from = op_clock_ns(CLOCK_MONOTONIC);
	}
	return NULL;
}

void op_mappings_evict(struct op_process *process)
{
	op_linked_keep(&process->space, process->exe);
	evict_later_view(process);
	if (!process->later.is_snapshot)
		process->gap = OP_END_EVICTED;
}
