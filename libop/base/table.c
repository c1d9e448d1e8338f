// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/base/table.h"

#include <stdlib.h>
#include <string.h>

#include "libop/base/hash.h"

static inline uint32_t word_at(const void *key, uint32_t at)
{
	uint32_t word;

	memcpy(&word, (const char *)key + at, sizeof(word));
	return word;
}

/* Keys are a few words long, so plain loops beat calls to a general hash and to memcmp(). */
static inline uint32_t hash_key(const void *key, uint32_t size)
{
	uint64_t hash = 0;

	for (uint32_t at = 0; at < size; at += 4)
		hash = op_hash_mix(hash, word_at(key, at));
	return (uint32_t)(hash >> 32);
}

static inline bool same_key(const void *a, const void *b, uint32_t size)
{
	for (uint32_t at = 0; at < size; at += 4)
		if (word_at(a, at) != word_at(b, at))
			return false;
	return true;
}

static inline uint32_t index_in(const struct op_table *t, uint32_t slot)
{
	return (slot & t->mask) - 1;
}

static inline uint32_t slot_for(const struct op_table *t, uint32_t hash, uint32_t index)
{
	return (hash & ~t->mask) | (index + 1);
}

/* Looking at an entry misses the cache, so that is done only if the whole hash agrees. */
static inline uint32_t *slot_of(const struct op_table *t, const void *key, uint32_t hash)
{
	for (uint32_t i = hash;; i++) {
		uint32_t *slot = &t->slots[i & t->mask];

		if (!*slot || (!((*slot ^ hash) & ~t->mask) &&
			       same_key(op_table_at(t, index_in(t, *slot)), key, t->key_size)))
			return slot;
	}
}

static bool grow(struct op_table *t)
{
	if (t->cap >= 1U << 30)
		return false;

	uint32_t cap = t->cap ? t->cap * 2 : 8;
	uint32_t *slots = calloc((size_t)cap * 2, sizeof(*slots));
	void *entries = slots ? reallocarray(t->entries, cap, t->entry_size) : NULL;

	if (!entries) {
		free(slots);
		return false;
	}
	free(t->slots);
	t->entries = entries;
	t->slots = slots;
	t->cap = cap;
	t->mask = cap * 2 - 1;
	for (uint32_t n = 0; n < t->n; n++) {
		uint32_t hash = hash_key(op_table_at(t, n), t->key_size), i = hash & t->mask;

		while (slots[i])
			i = (i + 1) & t->mask;
		slots[i] = slot_for(t, hash, n);
	}
	return true;
}

uint32_t op_table_find(const struct op_table *t, const void *key)
{
	return t->n ? index_in(t, *slot_of(t, key, hash_key(key, t->key_size))) : OP_NONE;
}

void *op_table_put(struct op_table *t, const void *key, bool *added)
{
	if (t->n == t->cap && !grow(t))
		return NULL;

	uint32_t hash = hash_key(key, t->key_size), *slot = slot_of(t, key, hash);

	if (added)
		*added = !*slot;
	if (*slot)
		return op_table_at(t, index_in(t, *slot));

	char *entry = op_table_at(t, t->n);

	memcpy(entry, key, t->key_size);
	memset(entry + t->key_size, 0, t->entry_size - t->key_size);
	*slot = slot_for(t, hash, t->n++);
	return entry;
}

struct op_error *op_table_intern(struct op_table *t, const void *key, uint32_t *index)
{
	const void *entry = op_table_put(t, key, NULL);

	OP_TRY_ALLOC(entry);
	*index = op_table_index(t, entry);
	return NULL;
}

size_t op_table_bytes(const struct op_table *t)
{
	return (size_t)t->cap * (t->entry_size + 2 * sizeof(*t->slots));
}

void op_table_clear(struct op_table *t)
{
	if (t->n)
		memset(t->slots, 0, ((size_t)t->mask + 1) * sizeof(*t->slots));
	t->n = 0;
}

void op_table_deinit(struct op_table *t)
{
	free(t->entries);
	free(t->slots);
	*t = (struct op_table){ .entry_size = t->entry_size, .key_size = t->key_size };
}
