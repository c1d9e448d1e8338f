// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/bpf/probe_words.h"

/* A task can be preempted between its words and its sample. */
#define SAMPLE_DELAY_MAX (250 * OP_NS_PER_MS)

/* Moves past the entries up to @time. Returns the last of them, or NULL. */
static const struct op_entry *skip_to(struct op_probe_words *words, uint64_t time)
{
	uint64_t head = __atomic_load_n(&words->ring->head, __ATOMIC_ACQUIRE);
	const struct op_entry *last = NULL;

	while (words->tail < head) {
		const struct op_entry *entry =
			(const void *)(words->ring->data + (words->tail & (words->size - 1)));

		if (entry->time > time)
			break;
		words->tail += entry->size;
		last = entry;
	}
	return last;
}

const struct op_record *op_probe_words_join(struct op_probe_words *words,
					    const struct op_record *hit)
{
	if (words->is_joined)
		return &words->joined;

	const struct op_entry *entry = skip_to(words, hit->time);

	if (!entry || entry->pid != hit->tid || entry->ip != hit->sample.regs.r[OP_REG_SP] ||
	    hit->sample.in_kernel)
		return hit;
	words->joined = *hit;
	words->joined.sample.words = (const uint64_t *)(entry + 1);
	words->joined.sample.n_words = entry->n_words;
	words->is_joined = true;
	return &words->joined;
}

void op_probe_words_pop(struct op_probe_words *words)
{
	words->is_joined = false;
	__atomic_store_n(&words->ring->tail, words->tail, __ATOMIC_RELEASE);
}

void op_probe_words_release(struct op_probe_words *words, uint64_t time)
{
	__atomic_store_n(&words->ring->rang, 0, __ATOMIC_RELEASE);
	if (words->is_joined || time < SAMPLE_DELAY_MAX)
		return;
	skip_to(words, time - SAMPLE_DELAY_MAX);
	op_probe_words_pop(words);
}
