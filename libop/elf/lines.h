/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Lines and inlined calls from DWARF. Only the compilation units that are asked about are read,
 * each once. Addresses are link-time ones.
 */
#ifndef OP_ELF_LINES_H
#define OP_ELF_LINES_H

#include <elfutils/libdw.h>

#include "libop/base/strings.h"
#include "libop/debuginfo/binary.h"

struct op_lines;

/* @code_start is the lowest address of any code. NULL if there is no memory. */
struct op_lines *op_lines_create(Dwarf *dwarf, uint64_t code_start, struct op_strings *strings);
void op_lines_destroy(struct op_lines *lines);
/* What libdw said of the first damage that was met, or NULL. */
const char *op_lines_fault(const struct op_lines *lines);

/* As op_binary_line() and op_binary_inlines(). */
bool op_lines_find(struct op_lines *lines, uint64_t vaddr, struct op_source_frame *out);
size_t op_lines_inlines(struct op_lines *lines, uint64_t vaddr, struct op_source_frame *frames);

#endif
