/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Opens the file behind a mapping, and verifies that it is the inode that was mapped. */
#ifndef OP_IMAGE_OPEN_MAPPING_H
#define OP_IMAGE_OPEN_MAPPING_H

#include <stddef.h>

#include "libop/image/image.h"
#include "libop/image/safe_open.h"

/**
 * op_open_mapping() - open the file behind @map, whose path has no " (deleted)"
 * @others: threads whose roots are tried if @map's process has exited; an ID of 0 is skipped
 *
 * Return: a descriptor, or -1 with errno set: ESTALE if the path now leads to something else.
 */
int op_open_mapping(const struct op_map_desc *map, const uint32_t *others, size_t n_others,
		    struct op_opened_file *file);
/* Likewise for a file that was open before, with the stamp @known. Check the contents after it. */
int op_reopen_mapping(const struct op_map_desc *map, const struct op_stamp *known,
		      struct op_opened_file *file);

/* Returns an anonymous ELF file with the vDSO that @map maps, for that word size; or -1. */
int op_open_vdso(const struct op_map_desc *map, unsigned int word_size);

/* Whether the file behind @map still matches @stamp. True if it cannot be examined. */
bool op_mapping_is_current(const struct op_map_desc *map, const struct op_stamp *stamp);

/* Returns an O_PATH descriptor of a thread's root directory, or -1. */
int op_open_root(uint32_t tid);
/* Whether that directory can still be opened. */
bool op_thread_is_alive(uint32_t tid);

#endif
