/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The hash map, which the reader maps to turn a note's hash into a path. */
#ifndef OP_MODULE_HASH_H
#define OP_MODULE_HASH_H

#include <linux/mm_types.h>

/* The map exists while its device is open or a run lasts. The caller holds op_run_lock. */
int op_hash_get(void);
void op_hash_put(void);
int op_hash_map(struct vm_area_struct *vma);

/* Empties the map if it is over half full. Only the reader of notes calls this and the next. */
void op_hash_make_room(void);
/*
 * Adds the @size bytes of @name, which need no NUL. Returns false if the map is full; any one name
 * fits after op_hash_make_room().
 */
bool op_hash_add(const char *name, size_t size, u32 *hash);

#endif
