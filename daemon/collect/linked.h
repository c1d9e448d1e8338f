/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The images that a program is linked with: its executable, the libraries that this needs, directly
 * or not, and the vDSO. The dynamic linker never unloads them, so they last until the next exec.
 */
#ifndef OP_DAEMON_COLLECT_LINKED_H
#define OP_DAEMON_COLLECT_LINKED_H

#include "libop/unwind/address_space.h"

/* Only this many mappings of files are considered: the highest, which were made first. */
#define OP_LINKED_MAX 512

struct op_linked {
	size_t n;
	struct op_image *v[OP_LINKED_MAX + 1]; /* borrowed from the address space */
};

/* @exe may be NULL. */
void op_linked_find(struct op_linked *linked, const struct op_address_space *space,
		    struct op_image *exe);
bool op_linked_has(const struct op_linked *linked, const struct op_image *image);
/* Drops the mappings of all other images. A lack of memory makes it drop more. */
void op_linked_keep(struct op_address_space *space, struct op_image *exe);

#endif
