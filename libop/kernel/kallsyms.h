/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The parser of /proc/kallsyms, whose lines are "ADDRESS TYPE NAME", followed by "\t[MODULE]" for
 * a symbol outside the kernel's own image.
 *
 * Limits: it allocates nothing per line, and takes any number of lines. It skips a line that has
 * another form or that is longer than OP_KALLSYMS_LINE_MAX.
 */
#ifndef OP_KERNEL_KALLSYMS_H
#define OP_KERNEL_KALLSYMS_H

#include <stdbool.h>
#include <stdint.h>

#include "libop/base/cleanup.h"

#define OP_KALLSYMS_PATH "/proc/kallsyms"

/* In bytes, without the newline. The kernel's names have at most 512. */
#define OP_KALLSYMS_LINE_MAX 1022

struct op_kallsym {
	uint64_t address; /* 0 if the kernel hides addresses from this user */
	bool is_code;
	const char *name; /* never empty */
	const char *module; /* "" for the kernel itself; generated code has names such as "bpf" */
};

/* Splits one line in place, so @symbol points into it. The newline is optional. */
bool op_kallsym_parse(char *line, struct op_kallsym *symbol);

/* A position in the list. All zero is the start of the running kernel's list. */
struct op_kallsyms {
	FILE *file; /* set this to read another file; op_kallsyms_deinit() closes it */
	char line[OP_KALLSYMS_LINE_MAX + 2];
	char buffer[4096]; /* stdio would ask /proc for only 1024 bytes at a time */
};

/**
 * op_kallsyms_next() - read the next symbol
 * @symbol: its strings are valid until the next call
 *
 * The kernel takes about 50 ms to print the whole list, so stop early where possible.
 *
 * Return: false at the end of the list, or if it cannot be read.
 */
bool op_kallsyms_next(struct op_kallsyms *list, struct op_kallsym *symbol);
void op_kallsyms_deinit(struct op_kallsyms *list);

#define op_auto_kallsyms op_cleanup(op_kallsyms_deinit)

/*
 * The address of _stext, or 0 if addresses are hidden. On x86 _text is the same. On arm64 that is
 * lower, and only some kernels list it.
 */
uint64_t op_kallsyms_text(void);

#endif
