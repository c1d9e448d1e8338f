// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/follow.h"

#include <string.h>
#include <sys/syscall.h>

#include "libop/arch/thread_local.h"
#include "libop/base/file.h"
#include "libop/base/hash.h"
#include "libop/base/proc_mem.h"
#include "module/recipe.h"

enum {
	PIECE_BYTES = 4096,
	PIECE_BITS = 5,
	PIECES_READ_MAX = 4096,
};

/* Frames that lie together are read together, which is quicker and shows them at one moment. */
struct pieces {
	struct op_follow *follow;
	struct op_file_reader memory;
	int pagemap; /* -1 until it is needed */
	uint32_t n_read;
	uint64_t addresses[1 << PIECE_BITS];
	uint8_t bytes[1 << PIECE_BITS][PIECE_BYTES];
};

/*
 * A stray pointer may lead to a file on a dead mount. A reader that waited for it would hold the
 * process's lock on its mappings, and so stop the process too.
 */
static bool is_resident(struct pieces *p, uint64_t address)
{
	uint64_t page = address / op_page_size(), entry;
	uint64_t hash = op_hash_mix(op_hash_mix(0, p->follow->recipe.tag), page) | 1;
	uint64_t *known = &p->follow->resident[hash >> (64 - OP_RESIDENT_BITS)];

	if (*known == hash)
		return true;
	if (p->pagemap < 0)
		p->pagemap = open(op_short_path("/proc/%u/pagemap", p->follow->tid),
				  O_RDONLY | O_CLOEXEC);
	if (!op_read_at(p->pagemap, page * sizeof(entry), &entry, sizeof(entry)))
		return true;
	if (entry & OP_PAGEMAP_PRESENT_OR_SWAPPED)
		*known = hash;
	return *known == hash;
}

static long read_block(void *context, void *to, __u64 address)
{
	struct pieces *p = context;
	uint64_t start = address - address % PIECE_BYTES;
	size_t slot = op_hash_mix(0, start) >> (64 - PIECE_BITS);

	if (!start)
		return -1;
	if (p->addresses[slot] != start) {
		p->addresses[slot] = 0;
		if (p->n_read++ >= PIECES_READ_MAX || !is_resident(p, start) ||
		    p->memory.read(p->memory.data, start, p->bytes[slot], PIECE_BYTES) !=
			    PIECE_BYTES)
			return -1;
		p->addresses[slot] = start;
	}
	memcpy(to, p->bytes[slot] + (address - start), OP_RECIPE_BLOCK);
	return 0;
}

/* It reads within one block, and like a recipe keeps away from pages that are not resident. */
static size_t read_words(void *context, uint64_t address, void *to, size_t size)
{
	uint8_t block[OP_RECIPE_BLOCK];
	size_t at = address % sizeof(block);

	if (at + size > sizeof(block) || read_block(context, block, address - at))
		return 0;
	memcpy(to, block + at, size);
	return size;
}

/* perf_event does not report the thread pointer. */
static uint64_t thread_pointer(struct op_follow *f, struct pieces *pieces)
{
	uint64_t list = 0;
	size_t size;

	if (f->known.pointer && f->known.tid == f->tid && f->known.tag == f->recipe.tag)
		return f->known.pointer;
	if (syscall(SYS_get_robust_list, f->tid, &list, &size))
		return 0;
	f->known.tid = f->tid;
	f->known.tag = f->recipe.tag;
	return f->known.pointer = op_find_thread_pointer(
		       list, (struct op_file_reader){ .read = read_words, .data = pieces });
}

void op_follow(struct op_follow *follow, struct op_file_reader memory)
{
	__u64 *words = (__u64 *)follow->words;
	struct op_recipe_run run;
	struct pieces pieces;

	pieces.follow = follow;
	pieces.memory = memory;
	pieces.pagemap = -1;
	pieces.n_read = 0;
	memset(pieces.addresses, 0, sizeof(pieces.addresses));
	op_recipe_start(&run, &follow->recipe, words);
	run.fuel = follow->fuel;
	run.r[OP_R_THREAD] = thread_pointer(follow, &pieces);
	run.r[OP_R_SP] = follow->regs.r[OP_REG_SP];
	run.r[OP_R_FP] = follow->regs.r[OP_REG_FP];
	run.r[OP_R_KEPT] = follow->regs.r[OP_REG_KEPT];
	run.r[OP_R_KEPT + 1] = follow->regs.r[OP_REG_KEPT + 1];
	op_recipe_finish(&run, &follow->recipe, words, read_block, &pieces);
	follow->n_words = run.n_words;
	op_closep(&pieces.pagemap);
}
