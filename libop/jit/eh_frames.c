// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/jit/eh_frames.h"

/* This many take a few milliseconds. */
#define RECORDS_MAX 16384

void op_jit_eh_frames_init(struct op_jit_eh_frames *frames, int fd)
{
	*frames = (struct op_jit_eh_frames){ .file = { .fd = fd, .for_unwinding = true } };
}

void op_jit_eh_frames_deinit(struct op_jit_eh_frames *frames)
{
	op_jit_code_deinit(&frames->code);
}

void op_jit_eh_frames_read(struct op_jit_eh_frames *frames, struct op_jit_reading reading)
{
	reading.records_max = RECORDS_MAX;
	if (!frames->failed && reading.size != frames->file.done)
		frames->failed = op_failed(op_read_jitdump(&frames->file, &reading, &frames->code));
	if (frames->failed)
		op_jit_code_deinit(&frames->code);
	frames->file.read_at = reading.now;
}

const struct op_jit_function *op_jit_eh_frames_find(const struct op_jit_eh_frames *frames,
						    uint64_t address, uint64_t time)
{
	const struct op_jit_function *f = op_jit_code_find(
		&frames->code, address, op_jit_code_generation(&frames->code, address, time));

	return f && !frames->file.behind && f->since <= time && f->eh_frame_size ? f : NULL;
}
