/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the unwinder needs to know of an instruction set, besides native.h. Each architecture's
 * folder implements it. An @offset is a file offset: that of an interrupted instruction if
 * @interrupted, and otherwise that of a return address. @word is the word size in bytes.
 */
#ifndef OP_ARCH_UNWIND_H
#define OP_ARCH_UNWIND_H

#include "libop/arch/code_window.h"
#include "libop/arch/rule.h"

/*
 * The register with a DWARF @number, or OP_REG_COUNT if the unwinder does not track it.
 * The general registers must be numbered from 0 without a gap.
 */
enum op_reg op_arch_dwarf_reg(unsigned int word, uint64_t number);

/* The rule of a Go function that has moved the stack pointer down by @frame_size bytes. */
struct op_rule op_arch_go_rule(uint32_t frame_size, unsigned int word);

/* Whether a call instruction ends at @offset. */
bool op_arch_follows_call(struct op_code_window *code, uint64_t offset);
/* Recognises signal trampolines and the start of a thread or coroutine by their bytes. */
bool op_arch_idiom(struct op_code_window *code, uint64_t offset, bool interrupted,
		   struct op_rule_draft *out);

/* Derives the rule by following the code to a return. On failure @out is unchanged. */
bool op_arch_rule_from_return(struct op_code_window *code, uint64_t offset, bool interrupted,
			      struct op_rule *out);
/* Derives the rule from a prologue that sets up a frame pointer and leads to @offset. */
bool op_arch_rule_from_prologue(struct op_code_window *code, uint64_t offset, struct op_rule *out);
/* Whether the code at @start reaches @offset without a branch, as a program's _start does. */
bool op_arch_runs_to(struct op_code_window *code, uint64_t start, uint64_t offset);

#endif
