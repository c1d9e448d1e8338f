// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/memo.h"

#include "libop/base/cleanup.h"

enum {
	GENERATION_BYTES = 8 << 20,
	OVERSHOOT_BYTES = 2 << 20, /* for the stack in hand */
	OVERHEAD_BYTES = 96, /* of a memo's entry and its allocation */
};

struct op_memo {
	struct op_memo *next;
	size_t size;
	max_align_t bytes[];
};

struct memo_entry {
	struct op_memo_key key;
	struct op_memo *memo;
};

void op_memos_init(struct op_memos *memos)
{
	*memos = (struct op_memos){ 0 };
	memos->young = memos->old = OP_TABLE_INIT(struct memo_entry, sizeof(struct op_memo_key));
}

static void drop_old(struct op_memos *memos)
{
	struct op_table young = memos->young;

	op_table_each(struct memo_entry, entry, &memos->old)
		free(entry->memo);
	op_table_deinit(&memos->old);
	memos->young = memos->old;
	memos->old = young;
	memos->young_bytes = 0;
}

void op_memos_trim(struct op_memos *memos)
{
	while (memos->replaced) {
		struct op_memo *memo = memos->replaced;

		memos->replaced = memo->next;
		free(memo);
	}
	if (memos->young_bytes > GENERATION_BYTES)
		drop_old(memos);
}

void op_memos_deinit(struct op_memos *memos)
{
	op_memos_trim(memos);
	drop_old(memos);
	drop_old(memos);
}

static struct memo_entry *find_in(struct op_table *table, const struct op_memo_key *key)
{
	uint32_t index = op_table_find(table, key);

	return index == OP_NONE ? NULL : op_table_at(table, index);
}

static bool keep(struct op_memos *memos, const struct op_memo_key *key, struct op_memo *memo)
{
	struct memo_entry *entry = op_table_put(&memos->young, key, NULL);

	if (!entry)
		return false;
	if (entry->memo) {
		entry->memo->next = memos->replaced;
		memos->replaced = entry->memo;
	}
	entry->memo = memo;
	memos->young_bytes += memo->size + OVERHEAD_BYTES;
	return true;
}

void *op_memos_find(struct op_memos *memos, const struct op_memo_key *key)
{
	struct memo_entry *entry = find_in(&memos->young, key);

	if (entry)
		return entry->memo->bytes;
	entry = find_in(&memos->old, key);
	if (!entry || !entry->memo)
		return NULL;
	return (keep(memos, key, entry->memo) ? op_take(entry->memo) : entry->memo)->bytes;
}

void *op_memos_add(struct op_memos *memos, const struct op_memo_key *key, size_t size)
{
	if (memos->young_bytes > GENERATION_BYTES + OVERSHOOT_BYTES)
		return NULL;

	op_auto_free struct op_memo *memo = calloc(1, sizeof(*memo) + size);

	if (!memo)
		return NULL;
	memo->size = size;
	return keep(memos, key, memo) ? op_take(memo)->bytes : NULL;
}
