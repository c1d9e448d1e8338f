/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names for the addresses that instructions refer to. */
#ifndef OP_DISASM_LABELS_H
#define OP_DISASM_LABELS_H

#include "libop/base/strings.h"
#include "libop/disasm/code.h"

/* All zero is empty. */
struct op_labels {
	OP_VEC(struct op_label) all;
	struct op_strings names;
	bool sorted;
};

/* Copies the name. */
op_must_check struct op_error *op_labels_add(struct op_labels *labels, struct op_label label);
/* Adds the variables and GOT slots of an ELF file. A file that cannot be read adds none. */
op_must_check struct op_error *op_labels_add_data(struct op_labels *labels, const char *path);
/* Adds every symbol in /proc/kallsyms. */
op_must_check struct op_error *op_labels_add_kernel(struct op_labels *labels);
/* Sorts the labels by address, and keeps only the largest at each address. */
void op_labels_sort(struct op_labels *labels);
bool op_labels_find(struct op_labels *labels, uint64_t address, struct op_label *out);
void op_labels_deinit(struct op_labels *labels);

#endif
