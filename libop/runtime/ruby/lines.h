/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The line of each instruction of an iseq.
 *
 * Limits: one with more than OP_RUBY_WORDS_MAX words of code has no lines.
 */
#ifndef OP_RUNTIME_RUBY_LINES_H
#define OP_RUNTIME_RUBY_LINES_H

#include "libop/runtime/ruby/ruby.h"

#define OP_RUBY_WORDS_MAX (1 << 17)

/* Fills in the line of each of the @n words of code in the iseq with this @body. */
bool op_ruby_read_lines(struct op_runtime *runtime, uint64_t body, uint32_t *lines, uint32_t n);

#endif
