/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An index of the .eh_frame sections in a jitdump, for the collecting thread. It shares nothing
 * with the index of names, which the writer thread keeps.
 */
#ifndef OP_JIT_EH_FRAMES_H
#define OP_JIT_EH_FRAMES_H

#include "libop/jit/files.h"

struct op_jit_eh_frames {
	struct op_jit_file file;
	struct op_jit_code code;
	uint64_t checked_at;
	bool failed;
};

/* @fd stays the caller's. */
void op_jit_eh_frames_init(struct op_jit_eh_frames *frames, int fd, uint64_t clock_offset);
void op_jit_eh_frames_deinit(struct op_jit_eh_frames *frames);
/* Reads new records for a few milliseconds at most. Look-ups for before @time may then fail. */
void op_jit_eh_frames_read(struct op_jit_eh_frames *frames, struct op_jit_reading reading,
			   uint64_t time);
/*
 * The function that was certainly at @address at @time, if it has an .eh_frame; or NULL.
 * @unlisted tells whether the jitdump had put nothing there by then.
 */
const struct op_jit_function *op_jit_eh_frames_find(struct op_jit_eh_frames *frames,
						    uint64_t address, uint64_t time,
						    bool *unlisted);

#endif
