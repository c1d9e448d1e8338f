// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/image/overlay.h"

#include <sys/mman.h>

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/elf/elf.h"
#include "libop/elf/embedded.h"
#include "libop/image/maps.h"
#include "libop/jit/process.h"

#define START_KEPT_NS (10 * OP_NS_PER_MS)

enum {
	PAGE = OP_MEMORY_PIECE_MAX,
	FORKS_MAX = 16, /* generations that are searched for an exec */
	MAPS_LINES_MAX = 65536,
};

enum likeness {
	UNREADABLE,
	SAME,
	DIFFERENT
};

/* The wall time at which the last of a process and its ancestors to call exec began; or 0. */
static uint64_t start_of_program(uint32_t tgid)
{
	struct op_task task = { .parent = tgid };

	for (int i = 0; i < FORKS_MAX && task.parent; i++) {
		op_task_read(&task, task.parent, task.parent);
		if (task.alive && !task.forked)
			return task.started + op_clock_ns(CLOCK_REALTIME) -
			       op_clock_ns(CLOCK_BOOTTIME);
	}
	return 0;
}

/* Whether a file's @time may be later than @map. One in the future is by a clock since set back. */
static bool may_follow(const struct op_map_desc *map, uint64_t time)
{
	/* The mappings that are read from /proc come many at a time from one process. */
	static __thread struct {
		uint32_t tgid;
		uint64_t start, expires;
	} last;

	if (time > op_clock_ns(CLOCK_REALTIME))
		return false;
	if (map->time)
		return time > op_wall_time(map->time);

	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);

	if (last.tgid != map->tgid || now > last.expires) {
		last.tgid = map->tgid;
		last.start = start_of_program(map->tgid);
		last.expires = now + START_KEPT_NS;
	}
	return time > last.start;
}

bool op_overlay_predates(const struct op_map_desc *map, const struct op_stamp *stamp)
{
	return !may_follow(map, stamp->ctime);
}

static bool same_device(const struct op_map_desc *a, const struct op_map_desc *b)
{
	return a->major == b->major && a->minor == b->minor;
}

static bool same_inode(const struct op_map_desc *a, const struct op_map_desc *b)
{
	return same_device(a, b) && a->inode == b->inode;
}

/* Leaves @maps at the mapping that holds @address. */
static bool find_mapping(struct op_maps_reader *maps, uint32_t tgid, uint32_t tid, uint64_t address)
{
	for (bool open = op_maps_open(maps, tgid, tid);
	     open && maps->n_lines < MAPS_LINES_MAX && op_maps_next_any(maps);)
		if (address - maps->map.start < maps->map.size)
			return true;
	return false;
}

/*
 * Returns the device and inode that the kernel gives for a mapping of @fd, which no call but mmap()
 * reveals. The page has no access, so it cannot fault, whatever becomes of the file.
 */
static struct op_map_desc identity_when_mapped(int fd)
{
	op_cleanup(op_maps_close) struct op_maps_reader maps = { 0 };
	void *page = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE, fd, 0);
	struct op_map_desc identity = { 0 };

	if (page == MAP_FAILED)
		return identity;
	if (find_mapping(&maps, (uint32_t)getpid(), (uint32_t)gettid(), (uintptr_t)page))
		identity = (struct op_map_desc){ .major = maps.map.major,
						 .minor = maps.map.minor,
						 .inode = maps.map.inode };
	munmap(page, PAGE);
	return identity;
}

/* Finds where the first page of the file would be, if @map were one of its code segments. */
static bool find_header(const struct op_map_desc *map, const struct op_elf *elf, uint64_t *address)
{
	const struct op_elf_segment *first = op_elf_segment(elf, PT_LOAD);

	if (!first || first->load.offset)
		return false;
	for (const struct op_load *code = elf->loads; code < elf->loads + elf->n_loads; code++) {
		if (!op_loads_overlap(code, 1, (struct op_span){ map->offset, map->size }))
			continue;
		*address =
			map->start - map->offset - (code->vaddr - code->offset) + first->load.vaddr;
		return true;
	}
	return false;
}

static enum likeness compare_pages(uint32_t tid, int fd, const struct op_span *pages,
				   const uint64_t *offsets, size_t n)
{
	op_auto_close int copy = n ? op_safe_copy_memory(tid, pages, n) : -1;
	uint8_t memory[PAGE], file[PAGE];

	for (size_t i = 0; copy >= 0 && i < n; i++) {
		ssize_t size = pread(fd, file, PAGE, (off_t)offsets[i]);

		if (size <= 0 || !op_read_at(copy, i * PAGE, memory, PAGE) ||
		    memcmp(memory, file, (size_t)size) != 0)
			return DIFFERENT;
	}
	return copy < 0 ? UNREADABLE : SAME;
}

/* The first page decides if it has a build ID, since code may have breakpoints in it. */
static enum likeness compare_with_memory(const struct op_map_desc *map, int fd, uint64_t file_size)
{
	op_cleanup(op_elf_deinit) struct op_elf elf;
	struct op_span pages[OP_MEMORY_PIECES_MAX] = { { .size = PAGE } };
	uint64_t offsets[OP_MEMORY_PIECES_MAX] = { 0 };
	enum likeness header = UNREADABLE;
	uint8_t bytes[PAGE];

	if (op_elf_init(&elf, fd) && find_header(map, &elf, &pages[0].offset))
		header = compare_pages(map->tid, fd, pages, offsets, 1);
	if (header == DIFFERENT || file_size <= map->offset)
		return DIFFERENT;
	if (header == SAME && elf.id_size && op_read_at(fd, 0, bytes, PAGE) &&
	    memmem(bytes, PAGE, elf.id, elf.id_size))
		return SAME;

	uint64_t total = (op_min(map->size, file_size - map->offset) + PAGE - 1) / PAGE;
	size_t n = op_min(total, (uint64_t)OP_MEMORY_PIECES_MAX);

	for (size_t i = 0; i < n; i++) {
		uint64_t at = i * total / n * PAGE;

		pages[i] = (struct op_span){ .offset = map->start + at, .size = PAGE };
		offsets[i] = map->offset + at;
	}
	return compare_pages(map->tid, fd, pages, offsets, n);
}

/* For a file whose numbers are not those of @map at all, only the live process can tell. */
static bool is_mapped_under_other_numbers(const struct op_map_desc *map, int fd,
					  const struct op_stamp *stamp,
					  const struct op_map_desc *identity, bool by_link)
{
	op_cleanup(op_maps_close) struct op_maps_reader maps;
	const struct op_map_desc *live = &maps.map;

	if (!find_mapping(&maps, map->tgid, map->tid, map->start))
		return false;
	/* A copy-up has broken a hard link, or could not record the file's origin. */
	if (same_inode(live, map))
		return (by_link || !op_ends_with(live->path, OP_DELETED_SUFFIX)) &&
		       compare_with_memory(map, fd, stamp->size) == SAME;
	/* On some kernels perf_event describes the file in its layer, and /proc in the overlay. */
	return !same_device(live, map) && same_inode(live, identity) &&
	       op_ends_with(live->path, map->path) && op_overlay_predates(map, stamp);
}

static bool is_elf(int fd)
{
	char magic[SELFMAG];

	return op_read_at(fd, 0, magic, SELFMAG) && !memcmp(magic, ELFMAG, SELFMAG);
}

bool op_overlay_is_mapped(const struct op_map_desc *map, int fd, const struct op_stamp *stamp,
			  bool by_link)
{
	/* With xino, the upper bits of the number are those of the layer. */
	bool has_number = (uint32_t)stamp->inode == (uint32_t)map->inode;
	bool predates = op_overlay_predates(map, stamp), is_written = may_follow(map, stamp->mtime);

	/* A jitdump, or a file that backs generated code, is written while it is mapped. */
	if (has_number && (predates || (!map->offset && !is_elf(fd))))
		return true;

	struct op_map_desc identity = identity_when_mapped(fd);
	bool is_exact = same_inode(&identity, map);

	if (is_exact && predates)
		return true;
	if (map->time && is_written)
		return false;
	if (!is_exact && !has_number)
		return is_mapped_under_other_numbers(map, fd, stamp, &identity, by_link);

	enum likeness likeness = compare_with_memory(map, fd, stamp->size);

	if (likeness != UNREADABLE)
		return likeness == SAME;
	/* Layers share numbers, so a name that is looked up late may lead to a successor. */
	return map->time ? by_link : is_exact || !is_written;
}
