// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The hybrid VM jumps to the JIT's code, which runs in the native frame of execute_ex(). So that
 * function is given as its caller, with the same stack pointer unless the JIT has lowered it.
 */
#include "libop/runtime/php/php.h"
#include "libop/unwind/cfi.h"

enum {
	/* If its rule uses the frame pointer, this keeps other code from being taken for it. */
	FRAME_MAX = 320,
	/* Where the VM keeps no room for it, as on arm64 before PHP 8.4, the JIT takes this much. */
	JIT_PAD = 32,
};

static const char *const callers[OP_PHP_CALLERS] = { "zend_execute", "zend_call_function",
						     "zend_generator_resume" };

void op_php_find_jit_frame(struct op_exports *file, struct op_php_layout *layout)
{
	uint64_t address = layout->execute_ex.computed_jump;
	struct op_fdes *fdes = op_fdes_open(file->elf, op_fd_reader(file->elf->fd));
	struct op_cfi *cfi = op_cfi_create(sizeof(uint64_t));
	struct op_rule_draft draft;
	struct op_fde fde;

	if (cfi && op_is_threaded(&layout->execute_ex) && op_fdes_find(fdes, address, &fde)) {
		op_draft_init(&draft);
		op_cfi_rule(cfi, &fde, address, &draft);
		layout->frame_rule = draft.rule;
	}
	op_cfi_destroy(cfi);
	op_fdes_close(fdes);
	for (int i = 0; i < OP_PHP_CALLERS; i++)
		op_native_function_at(file, op_exports_address(file, callers[i]),
				      &layout->callers[i]);
}

/* The JIT leaves the frame pointer at the frame record of execute_ex(), which shows any pad. */
static uint64_t own_sp(const struct op_rule *rule, const struct op_frame_regs *frame)
{
	uint64_t padded = frame->sp + JIT_PAD;
	uint64_t record = padded + rule->offset - rule->saved[0] * sizeof(uint64_t);

	return rule->base == OP_REG_SP && rule->saved[0] && frame->fp == record ? padded :
										  frame->sp;
}

/* Other generated code, such as PCRE's, has no caller of execute_ex() where that frame would. */
bool op_php_step(struct op_runtime *runtime, const struct op_runtime_sample *sample,
		 struct op_step_over *over, enum op_stack_end *end)
{
	const struct op_php_layout *layout = runtime->layout;
	struct op_frame_regs caller = over->frame;
	uint64_t sp = caller.sp = own_sp(&layout->frame_rule, &over->frame);

	if (layout->frame_rule.kind != OP_RULE_PLAIN ||
	    (layout->frame_rule.base != OP_REG_SP && layout->frame_rule.base != OP_REG_FP) ||
	    op_step_plainly(over->memory, &layout->frame_rule, &caller, sizeof(uint64_t)) !=
		    OP_END_NOT_YET ||
	    caller.sp - over->frame.sp > FRAME_MAX)
		return false;
	for (int i = 0; i < OP_PHP_CALLERS; i++) {
		if (caller.ip - runtime->bias - layout->callers[i].hot.vaddr <
		    layout->callers[i].hot.size) {
			over->frame.ip = runtime->bias + layout->execute_ex.computed_jump;
			over->frame.sp = sp;
			over->frame.interrupted = true;
			*end = OP_END_NOT_YET;
			return true;
		}
	}
	return false;
}
