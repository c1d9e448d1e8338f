/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The cache behind op_memo_find(). It has two generations, and a memo that is used moves on. */
#ifndef OP_RUNTIME_MEMO_H
#define OP_RUNTIME_MEMO_H

#include "libop/base/table.h"

struct op_memo_key {
	uint64_t owner, address, check;
};

struct op_memos {
	struct op_table young, old;
	size_t young_bytes;
	struct op_memo *replaced; /* a list; a reader may still be using them */
};

void op_memos_init(struct op_memos *memos);
/* Leaves it empty and usable. */
void op_memos_deinit(struct op_memos *memos);
/* Only these two free any memo. */
void op_memos_trim(struct op_memos *memos);

void *op_memos_find(struct op_memos *memos, const struct op_memo_key *key);
void *op_memos_add(struct op_memos *memos, const struct op_memo_key *key, size_t size);

#endif
