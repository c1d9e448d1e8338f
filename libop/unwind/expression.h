/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Evaluates the DWARF expressions of the rules that are too complex to be plain. */
#ifndef OP_UNWIND_EXPRESSION_H
#define OP_UNWIND_EXPRESSION_H

#include "libop/arch/rule.h"
#include "libop/unwind/memory.h"

/**
 * op_program_run() - turn a frame's registers into its caller's
 * @steps: the program, which ends with OP_STEP_STOP
 * @interrupted: the frame is stopped at an instruction, perhaps halfway through its epilogue
 *
 * Return: OP_END_NOT_YET on success. Otherwise the reason why the stack ends; @regs is unchanged.
 */
enum op_stack_end op_program_run(const struct op_step *steps, const struct op_memory *memory,
				 bool interrupted, struct op_regs *regs);

#endif
