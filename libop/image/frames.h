/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The bounds of functions, as the entries of .eh_frame give them. Addresses are link-time ones. */
#ifndef OP_IMAGE_FRAMES_H
#define OP_IMAGE_FRAMES_H

#include "libop/image/elf.h"

struct op_frame_bounds {
	uint64_t start, end;
};

/* All zero has no entries. */
struct op_frames {
	const struct op_elf *elf;
	/* The linker's search table, which is left in the file. */
	uint64_t table_at, table_base;
	size_t n;
	/* For want of that, our own. */
	OP_VEC(struct op_frame_bounds) own;
};

/* @elf must outlive @frames. Damage only leaves entries out. */
void op_frames_init(struct op_frames *frames, const struct op_elf *elf);
void op_frames_deinit(struct op_frames *frames);

/**
 * op_frames_find() - the last entry that starts at or before @vaddr, which it need not cover
 * @found: all zero if there is none
 * @next: receives the start of the entry after it, or UINT64_MAX
 */
void op_frames_find(const struct op_frames *frames, uint64_t vaddr, struct op_frame_bounds *found,
		    uint64_t *next);

#endif
