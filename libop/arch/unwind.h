/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the unwinder needs to know of an instruction set, besides native.h. A folder for each
 * implements it. An @offset is an interrupted instruction if @interrupted, else a return address.
 */
#ifndef OP_ARCH_UNWIND_H
#define OP_ARCH_UNWIND_H

#include "libop/arch/code_window.h"
#include "libop/arch/rule.h"

/* OP_REG_COUNT if the unwinder does not follow that register. */
enum op_reg op_arch_dwarf_reg(unsigned int word, uint64_t number);

/* The rule of a Go function that has moved the stack pointer down by @frame_size bytes. */
struct op_rule op_arch_go_rule(uint32_t frame_size, unsigned int word);

/* Whether a call instruction ends at @offset. */
bool op_arch_follows_call(struct op_code_window *code, uint64_t offset);
/* The rule for code that is known by sight: a signal's return, a thread's or a coroutine's root. */
bool op_arch_idiom(struct op_code_window *code, uint64_t offset, bool interrupted,
		   struct op_rule_draft *out);

/* The rule that the function's own way to its return implies; else @out is unchanged. */
bool op_arch_rule_from_return(struct op_code_window *code, uint64_t offset, bool interrupted,
			      struct op_rule *out);
/* The rule of a function that sets up a frame pointer on its way to @offset. */
bool op_arch_rule_from_prologue(struct op_code_window *code, uint64_t offset, struct op_rule *out);
/* Whether the code at @start runs straight to @offset, as a program's entry does. */
bool op_arch_runs_to(struct op_code_window *code, uint64_t start, uint64_t offset);

#endif
