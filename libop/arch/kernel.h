/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The kernel's symbol names that differ between architectures. Each folder implements these. */
#ifndef OP_ARCH_KERNEL_H
#define OP_ARCH_KERNEL_H

#include <stdbool.h>

/* Whether a task's kernel stack can begin in this function, which is outside .entry.text. */
bool op_arch_is_entry_symbol(const char *name);
/* Whether the next address in a kernel stack is that of an interrupted instruction, so is exact. */
bool op_arch_is_interrupt_symbol(const char *name);
/*
 * Whether this function replaces a task's saved user registers one at a time, so that a sample in
 * it may have the instruction pointer of one frame and the stack pointer of another.
 */
bool op_arch_rewrites_user_regs(const char *name);
/* Whether this symbol marks the padding in front of a function, and not the function itself. */
bool op_arch_is_padding_symbol(const char *name);
/* Whether _text is at _stext in every kernel. */
bool op_arch_text_is_stext(void);
/* The prefix of the functions that the vDSO exports. It has fewer than 16 characters. */
const char *op_arch_vdso_prefix(void);

#endif
