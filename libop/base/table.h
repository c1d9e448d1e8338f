/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * An interning table: entries of one size whose first bytes are the key, numbered from 0 in
 * order of arrival. Single entries cannot be removed. Keys are compared as bytes, so they must have
 * no padding.
 */
#ifndef OP_BASE_TABLE_H
#define OP_BASE_TABLE_H

#include <stddef.h>
#include <stdint.h>

#include "libop/base/error.h"

#define OP_NONE UINT32_MAX

struct op_table {
	void *entries; /* may be sorted in place, after which look-ups no longer work */
	uint32_t n, cap;
	uint32_t *slots; /* the bits of @mask hold an index plus 1; the rest are the key's hash */
	uint32_t mask;
	uint32_t entry_size, key_size; /* key_size is a multiple of 4 */
};

#define OP_TABLE_INIT(entry_type, key_bytes) \
	((struct op_table){ .entry_size = sizeof(entry_type), .key_size = (key_bytes) })

/* Returns the index of @key, or OP_NONE. */
uint32_t op_table_find(const struct op_table *t, const void *key);

/**
 * op_table_put() - find the entry for @key, or add one whose other fields are zero
 * @added: optional; says which of the two happened
 *
 * Return: the entry, valid until the next addition; NULL if there is no memory.
 */
void *op_table_put(struct op_table *t, const void *key, bool *added);

static inline void *op_table_at(const struct op_table *t, uint32_t index)
{
	return (char *)t->entries + (size_t)index * t->entry_size;
}

/* Visits the entries in order, as pointers to @type. The loop must not add any. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define op_table_each(type, it, t)                                                     \
	for (type *it = (t)->entries; it && (const void *)it < op_table_at(t, (t)->n); \
	     it = (type *)((char *)it + (t)->entry_size))
/* NOLINTEND(bugprone-macro-parentheses) */

static inline uint32_t op_table_index(const struct op_table *t, const void *entry)
{
	return (uint32_t)((size_t)((const char *)entry - (const char *)t->entries) / t->entry_size);
}

/* op_table_put() for callers that want the index. */
op_must_check struct op_error *op_table_intern(struct op_table *t, const void *key,
					       uint32_t *index);
size_t op_table_bytes(const struct op_table *t);
/* Forgets the entries and keeps the memory. */
void op_table_clear(struct op_table *t);
/* Frees the memory; the table is then empty and usable. */
void op_table_deinit(struct op_table *t);

#endif
