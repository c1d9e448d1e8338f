// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Steps over YJIT's code. However many methods it runs, it has one native frame: three registers
 * that its entry pushes, and around a call perhaps some more. It leaves the frame pointer alone.
 */
#include "libop/runtime/ruby/ruby.h"

enum {
	PUSHED_MAX = 16,
	CALL_INDIRECT = 0xff,
	CALL_REGISTER = 0xd0, /* its ModRM byte, less the register */
};

/* Whether @address follows a call through a register in Ruby's own code. */
static bool is_entry_return(struct op_runtime *runtime, const struct op_address_space *space,
			    uint64_t address)
{
	struct op_ruby_state *state = runtime->state;
	uint64_t *known = &state->entry_returns[address % OP_RUBY_ENTRY_RETURNS];
	const struct op_mapping *mapping = op_address_space_find(space, address);
	uint8_t call[2];

	if (!mapping || mapping->image != runtime->image)
		return false;
	if (*known != address &&
	    op_remote_read(runtime->memory, address - sizeof(call), call, sizeof(call)) &&
	    call[0] == CALL_INDIRECT && (call[1] & ~7) == CALL_REGISTER)
		*known = address;
	return *known == address;
}

bool op_ruby_step_yjit(struct op_runtime *runtime, struct op_step_over *over)
{
	const struct op_ruby_layout *layout = runtime->layout;
	struct op_frame_regs *frame = &over->frame;
	uint64_t word;

	/* ZJIT's frames have frame pointers, and slots that may hold anything. */
	if (layout->zjit_entry &&
	    op_remote_u64(runtime->memory, runtime->bias + layout->zjit_entry))
		return false;
	for (uint64_t at = frame->sp; at <= frame->sp + PUSHED_MAX * sizeof(word);
	     at += sizeof(word)) {
		if (at == frame->fp || !op_memory_read(over->memory, at, sizeof(word), &word))
			return false;
		if (is_entry_return(runtime, over->space, word)) {
			*frame = (struct op_frame_regs){ .ip = word,
							 .sp = at + sizeof(word),
							 .fp = frame->fp };
			return true;
		}
	}
	return false;
}
