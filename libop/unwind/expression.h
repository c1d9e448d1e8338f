/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs the rules that need DWARF expressions. */
#ifndef OP_UNWIND_EXPRESSION_H
#define OP_UNWIND_EXPRESSION_H

#include "libop/arch/rule.h"
#include "libop/unwind/memory.h"

/**
 * op_program_run() - turn a frame's registers into its caller's
 * @interrupted: the frame is stopped at an instruction, perhaps halfway through its epilogue
 *
 * Return: OP_END_NO_STACK if there is a caller; else why not, and @regs is unchanged.
 */
enum op_stack_end op_program_run(const struct op_step *steps, const struct op_memory *memory,
				 bool interrupted, struct op_regs *regs);

#endif
