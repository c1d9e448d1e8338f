// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A page that is neither in memory nor in swap is left alone. Reading it would allocate it, or send
 * the process a userfaultfd message, and a stack has no frames there.
 */
#include "daemon/source/sleepers/copy.h"

#include <sys/uio.h>

#include "daemon/source/procfs.h"
#include "libop/base/file.h"
#include "libop/base/proc_mem.h"
#include "libop/base/search.h"
#include "module/uapi.h"

enum {
	AREAS_MAX = 1 << 18,
	RUN_PAGES = 64, /* as many as one word of the bitmap of absent pages has */
};

/* The permissions, such as "rw-p", are the second field. */
static bool is_writable(const struct op_maps_reader *maps)
{
	return strstr(maps->line, " rw") == strchr(maps->line, ' ');
}

void op_sleeper_memory_open(struct op_sleeper_memory *memory, uint32_t tgid, uint32_t tid)
{
	struct op_maps_reader maps;
	bool going = op_maps_open(&maps, tgid, tid);

	*memory = (struct op_sleeper_memory){
		.pagemap = open(op_short_path("/proc/%u/pagemap", tid), O_RDONLY | O_CLOEXEC),
	};
	while (going && memory->areas.n < AREAS_MAX && op_maps_next_any(&maps))
		going = !is_writable(&maps) ||
			!op_failed(op_vec_push(
				&memory->areas,
				(struct op_stack_area){ maps.map.start,
							maps.map.start + maps.map.size }));
	op_maps_close(&maps);
}

void op_sleeper_memory_close(struct op_sleeper_memory *memory)
{
	op_vec_deinit(&memory->areas);
	op_closep(&memory->pagemap);
}

/*
 * Returns how many bytes from @address on may be stack. A lock or advice splits a mapping, so they
 * go on into those that adjoin it. A guard between two stacks is no area.
 */
static size_t bytes_mapped(const struct op_sleeper_memory *memory, uint64_t address, size_t limit)
{
	const struct op_stack_area *areas = memory->areas.v;
	size_t i = op_partition_point(at, memory->areas.n, areas[at].end <= address);
	uint64_t end = address;

	for (; i < memory->areas.n && areas[i].start <= end && end - address < limit; i++)
		end = areas[i].end;
	return op_min(end - address, limit);
}

/* Bit N is set if the Nth of the @n pages from @address on is absent. */
static uint64_t absent_pages(const struct op_sleeper_memory *memory, uint64_t address, size_t n)
{
	/* The kernel's list is of real pages, each of which may be several of ours. */
	size_t each = op_page_size() / OP_STACK_PAGE, skew = address / OP_STACK_PAGE % each;
	uint64_t entries[RUN_PAGES], absent = 0;
	ssize_t size =
		pread(memory->pagemap, entries, (skew + n + each - 1) / each * sizeof(*entries),
		      (off_t)(address / op_page_size() * sizeof(*entries)));
	size_t known = size < 0 ? 0 : (size_t)size / sizeof(*entries);

	for (size_t i = 0; i < n && (skew + i) / each < known; i++)
		if (!(entries[(skew + i) / each] & OP_PAGEMAP_PRESENT_OR_SWAPPED))
			absent |= 1ULL << i;
	return absent;
}

static size_t read_memory(uint32_t tid, uint64_t address, void *to, size_t size)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is another process's. */
	struct iovec from = { (void *)(uintptr_t)address, size };
	ssize_t done = process_vm_readv((pid_t)tid, &(struct iovec){ to, size }, 1, &from, 1, 0);

	return done < 0 ? 0 : (size_t)done;
}

static bool is_absent(const uint64_t *absent, size_t page)
{
	return absent[page / RUN_PAGES] >> page % RUN_PAGES & 1;
}

/* Copies each run of pages that are not absent, and returns the size up to the last byte read. */
static size_t read_present(uint32_t tid, uint64_t sp, size_t size, const uint64_t *absent,
			   uint8_t *to)
{
	size_t skew = sp % OP_STACK_PAGE, valid = 0;

	for (size_t page = 0, at = 0; at < size;) {
		bool is_gap = is_absent(absent, page);
		size_t from = at;

		for (; at < size && is_absent(absent, page) == is_gap; page++)
			at = op_min((page + 1) * OP_STACK_PAGE - skew, size);
		if (is_gap)
			continue;
		valid = from + read_memory(tid, sp + from, to + from, at - from);
		if (valid < at)
			break;
	}
	return valid;
}

/* The chain leads from a Go thread's system stack to the goroutine's. It is not validated here. */
static uint32_t follow_frame_pointers(const struct op_sleeper_memory *memory, uint32_t tid,
				      uint64_t fp, uint64_t *chain)
{
	uint64_t frame[2] = { fp };
	uint32_t n = 0;

	while (n < OP_ENTRY_MAX_LINKS &&
	       bytes_mapped(memory, frame[0], sizeof(frame)) == sizeof(frame) &&
	       !absent_pages(memory, frame[0],
			     1 + (frame[0] % OP_STACK_PAGE > OP_STACK_PAGE - sizeof(frame))) &&
	       read_memory(tid, frame[0], frame, sizeof(frame)) == sizeof(frame))
		chain[n++] = op_unsigned_address(frame[1]);
	return n;
}

bool op_sleeper_copy_stack(const struct op_sleeper_memory *memory,
			   const struct op_copy_limits *limits, struct op_sleeper *sleeper)
{
	const struct op_regs *regs = &sleeper->record.sample.regs;
	uint64_t sp = regs->word_size == 4 ? (uint32_t)regs->r[OP_REG_SP] : regs->r[OP_REG_SP];
	size_t size = bytes_mapped(memory, sp, limits->stack_size);
	size_t pages = (sp % OP_STACK_PAGE + size + OP_STACK_PAGE - 1) / OP_STACK_PAGE;
	size_t words = (pages + RUN_PAGES - 1) / RUN_PAGES;
	uint32_t tid = sleeper->record.tid;

	sleeper->copy_bytes = (OP_ENTRY_MAX_LINKS + words) * sizeof(uint64_t) + size;
	sleeper->copy = calloc(1, sleeper->copy_bytes);
	if (!sleeper->copy)
		return false;

	struct op_stack_copy *stack = &sleeper->record.sample.stack;
	uint64_t *chain = sleeper->copy, *absent = chain + OP_ENTRY_MAX_LINKS;
	uint8_t *bytes = (uint8_t *)(absent + words);

	for (size_t page = 0; page < pages; page += RUN_PAGES)
		absent[page / RUN_PAGES] = absent_pages(memory, sp + page * OP_STACK_PAGE,
							op_min(pages - page, (size_t)RUN_PAGES));
	*stack = (struct op_stack_copy){ .data[0] = bytes, .absent = absent, .fp_chain = chain };
	stack->size[0] = (uint32_t)read_present(tid, sp, size, absent, bytes);
	if (limits->follows_frame_pointers && regs->word_size == 8)
		stack->n_fp_chain = follow_frame_pointers(memory, tid, regs->r[OP_REG_FP], chain);
	return stack->size[0];
}
