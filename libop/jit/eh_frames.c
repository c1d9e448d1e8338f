// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/jit/eh_frames.h"

#define WORK_MAX (2 * OP_NS_PER_MS)

void op_jit_eh_frames_init(struct op_jit_eh_frames *frames, int fd, uint64_t clock_offset)
{
	*frames = (struct op_jit_eh_frames){
		.file = { .fd = fd, .clock_offset = clock_offset, .for_unwinding = true }
	};
}

void op_jit_eh_frames_deinit(struct op_jit_eh_frames *frames)
{
	op_jit_code_deinit(&frames->code);
}

void op_jit_eh_frames_read(struct op_jit_eh_frames *frames, struct op_jit_reading reading,
			   uint64_t time)
{
	frames->code.needed_from = time;
	reading.work_max = frames->code.work + WORK_MAX;
	if (!frames->failed && reading.size != frames->file.done)
		frames->failed = op_failed(op_read_jitdump(&frames->file, &reading, &frames->code));
	if (frames->failed)
		op_jit_code_deinit(&frames->code);
	frames->checked_at = reading.now;
	if (!frames->file.behind)
		frames->file.read_at = reading.now;
}

const struct op_jit_function *op_jit_eh_frames_find(struct op_jit_eh_frames *frames,
						    uint64_t address, uint64_t time, bool *unlisted)
{
	const struct op_jit_function *f = NULL;
	enum op_jit_miss miss = OP_JIT_UNLISTED;

	*unlisted = false;
	if (frames->failed || frames->file.behind)
		return NULL;
	if (op_jit_code_latest(&frames->code, address))
		f = op_jit_code_at(&frames->code, address, time, &miss);
	*unlisted =
		!frames->code.evicted_until && (f ? time < f->earliest : miss == OP_JIT_UNLISTED);
	return f && f->since <= time && f->eh_frame_size ? f : NULL;
}
