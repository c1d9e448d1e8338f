// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/collect/moved_text.h"

#include <elf.h>

#include "daemon/source/procfs.h"
#include "libop/arch/native.h"
#include "libop/base/ration.h"
#include "libop/elf/elf.h"
#include "libop/image/safe_open.h"

enum {
	PIECES = 8,
	PIECE = OP_MEMORY_PIECE_MAX,
	SEGMENTS_MAX = 16, /* of an ELF file that are considered */
	COPY_MIN = 512 << 10, /* bytes of a copy at another address */
	SEARCHED_MAX = 128 << 20, /* bytes of a segment that are searched for its original */
	KEY_BYTES = 256,
};

static bool is_blank(const uint8_t *bytes, size_t size)
{
	return !size || (!bytes[0] && !memcmp(bytes, bytes + 1, size - 1));
}

/* A byte of 0 in memory may not have been copied yet. */
static enum op_likeness compare_piece(const uint8_t *memory, const uint8_t *file, size_t size)
{
	enum op_likeness likeness = OP_TEXT_SAME;

	for (size_t i = 0; i < size; i++) {
		if (memory[i] == file[i])
			continue;
		if (memory[i])
			return OP_TEXT_DIFFERS;
		likeness = OP_TEXT_UNSURE;
	}
	return likeness;
}

enum op_likeness op_compare_text(uint32_t tid, const struct op_mapping *text)
{
	uint64_t pages = (text->end - text->start) / PIECE;
	size_t n = op_min(pages, (uint64_t)PIECES), n_same = 0;
	struct op_span pieces[PIECES];
	uint8_t memory[PIECE], file[PIECE];

	for (size_t i = 0; i < n; i++)
		pieces[i] = (struct op_span){ .offset = text->start + i * pages / n * PIECE,
					      .size = PIECE };

	op_auto_close int copy = n ? op_safe_copy_memory(tid, pieces, n) : -1;

	for (size_t i = 0; copy >= 0 && i < n && op_read_at(copy, i * PIECE, memory, PIECE); i++) {
		size_t size = op_image_read(
			text->image, text->offset + (pieces[i].offset - text->start), file, PIECE);
		enum op_likeness likeness = compare_piece(memory, file, size);

		if (likeness == OP_TEXT_DIFFERS)
			return likeness;
		n_same += likeness == OP_TEXT_SAME && !is_blank(file, size);
	}
	return n_same ? OP_TEXT_SAME : OP_TEXT_UNSURE;
}

bool op_is_still_mapped(const struct op_map_desc *map)
{
	op_cleanup(op_maps_close) struct op_maps_reader maps;

	for (bool open = op_maps_open(&maps, map->tgid, map->tid); open && op_maps_next(&maps);)
		if (map->start - maps.map.start < maps.map.size)
			return maps.map.inode == map->inode;
	return false;
}

static uint64_t page_down(uint64_t address)
{
	return address & ~(uint64_t)(op_page_size() - 1);
}

/* Sets the offset of @copy to that of the first page of code that starts with @key. */
static bool find_page(struct op_mapping *copy, const uint8_t key[KEY_BYTES])
{
	uint8_t bytes[KEY_BYTES];
	struct op_elf elf;
	bool found = false;

	if (!op_image_elf(copy->image, &elf))
		return false;
	for (const struct op_load *code = elf.loads; code < elf.loads + elf.n_loads; code++) {
		uint64_t size = op_min(code->size, (uint64_t)SEARCHED_MAX);

		for (uint64_t at = 0; !found && at < size; at += PIECE) {
			copy->offset = page_down(code->offset) + at;
			found = op_read_at(elf.fd, copy->offset, bytes, KEY_BYTES) &&
				!memcmp(bytes, key, KEY_BYTES);
		}
	}
	op_image_elf_end(copy->image, &elf);
	return found;
}

bool op_find_copied_text(const struct op_map_desc *map, struct op_image *image,
			 struct op_mapping *out)
{
	static struct op_ration searches;
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);
	uint8_t key[KEY_BYTES];

	if (map->size < COPY_MIN || !op_ration_allows(&searches, OP_RATION_PARTS, OP_NS_PER_S))
		return false;

	op_auto_close int start = op_safe_copy_memory(
		map->tid, &(struct op_span){ .offset = map->start, .size = KEY_BYTES }, 1);

	*out = (struct op_mapping){ .start = map->start,
				    .end = map->start + map->size,
				    .image = image };

	bool found = start >= 0 && op_read_at(start, 0, key, KEY_BYTES) &&
		     !is_blank(key, KEY_BYTES) && find_page(out, key) &&
		     op_compare_text(map->tid, out) == OP_TEXT_SAME;

	op_ration_charge(&searches, OP_RATION_PARTS, op_clock_ns(CLOCK_MONOTONIC) - now);
	return found;
}

/*
 * Lists the code that @elf would have within the run, if @part maps one of its segments. Segments
 * can share a page of the file, so there may be several answers.
 */
static size_t texts_in_run(const struct op_text_search *search, const struct op_elf *elf,
			   const struct op_map_desc *part, struct op_mapping texts[SEGMENTS_MAX])
{
	size_t n = 0;

	op_vec_each(p, &elf->segments) {
		uint64_t bias = part->start - (p->load.vaddr - p->load.offset + part->offset);

		if (p->type != PT_LOAD || part->offset < page_down(p->load.offset) ||
		    part->offset >= p->load.offset + p->load.size)
			continue;
		for (const struct op_load *code = elf->loads; code < elf->loads + elf->n_loads;
		     code++) {
			struct op_mapping text = op_mapping_within(
				(struct op_mapping){ .start = page_down(bias + code->vaddr),
						     .end = page_down(bias + code->vaddr +
								      code->size + op_page_size() -
								      1),
						     .offset = page_down(code->offset) },
				search->start, search->end);

			if (text.start < text.end && n < SEGMENTS_MAX)
				texts[n++] = text;
		}
	}
	return n;
}

/* @is_enclosed says that the run has the same file on both sides. */
static op_must_check struct op_error *
try_neighbour(struct op_text_search *search, const struct op_map_desc *part, bool is_enclosed)
{
	op_cleanup(op_image_putp) struct op_image *image = NULL;
	struct op_mapping texts[SEGMENTS_MAX];
	struct op_elf elf;

	if (op_address_space_next(&search->found, search->start, texts))
		return NULL;
	OP_TRY(op_images_open_elf(search->images, part, &image));
	if (!image || !op_image_elf(image, &elf))
		return NULL;

	size_t n = texts_in_run(search, &elf, part, texts);
	bool is_exe = search->exe && !strcmp(search->exe, part->path), agree = true;

	op_image_elf_end(image, &elf);
	for (size_t i = 1; i < n; i++)
		agree &= texts[i].start - texts[i].offset == texts->start - texts->offset;
	for (struct op_mapping *text = texts; text < texts + n; text++) {
		text->image = image;

		enum op_likeness likeness = op_compare_text(part->tid, text);

		if (likeness == OP_TEXT_DIFFERS ||
		    (likeness == OP_TEXT_UNSURE && !(agree && (is_enclosed || is_exe))))
			continue;
		OP_TRY(op_address_space_map(&search->found, text));
		if (is_exe)
			search->exe_image = image;
	}
	return NULL;
}

static op_must_check struct op_error *end_run(struct op_text_search *search,
					      const struct op_map_desc *after)
{
	const struct op_map_desc *before = &search->before;
	bool is_enclosed = before->inode == after->inode && before->major == after->major &&
			   before->minor == after->minor;

	if (before->inode)
		OP_TRY(try_neighbour(search, before, is_enclosed));
	/* No text of a file lies before its first page. */
	if (after->inode && after->offset)
		OP_TRY(try_neighbour(search, after, is_enclosed));
	search->start = search->end = 0;
	return NULL;
}

struct op_error *op_text_search_add(struct op_text_search *search, const struct op_map_desc *map,
				    bool is_candidate)
{
	if (is_candidate && search->end && search->end != map->start) {
		OP_TRY(end_run(search, &(struct op_map_desc){ 0 }));
		search->before.inode = 0;
	}
	if (is_candidate) {
		if (!search->end)
			search->start = map->start;
		search->end = map->start + map->size;
		return NULL;
	}
	if (search->end)
		OP_TRY(end_run(search, map));
	search->before = *map;
	search->before.path = search->before_path;
	snprintf(search->before_path, sizeof(search->before_path), "%s", map->path);
	return NULL;
}

void op_text_search_deinit(struct op_text_search *search)
{
	op_address_space_deinit(&search->found);
}
