// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/chain.h"

static void add(struct op_runtime *runtime, uint32_t host, const struct op_chain_frame *frame)
{
	if (!frame->is_hidden)
		op_runtime_add_frame(runtime, host, frame->function, frame->line);
}

static uint32_t count_runs(const struct op_chain *chain, uint32_t n_frames)
{
	uint32_t n = 0;

	for (uint32_t i = 0; i < n_frames; i++)
		n += chain->frames[i].is_entry;
	return n;
}

/*
 * A run's first frame is pushed just before its host is called, and popped just before that returns.
 * So the two are paired from the outside, where both ends are known. Returns the index of the
 * first run's host, which is negative if the innermost runs have none.
 */
static int64_t first_host(const struct op_runtime_sample *sample, const struct op_chain *chain,
			  uint32_t n_runs)
{
	bool has_end = chain->is_whole || chain->n_resumers;

	return sample->is_complete && has_end ? (int64_t)chain->n_hosts - n_runs : 0;
}

void op_chain_place(struct op_runtime *runtime, const struct op_runtime_sample *sample,
		    const struct op_chain *chain)
{
	uint32_t unknown = op_runtime_unknown(chain->language), host = OP_HOST_UNSEEN;
	uint32_t n_own = chain->n_frames - chain->n_resumers, n_runs = count_runs(chain, n_own);
	int64_t next = first_host(sample, chain, n_runs);

	if (sample->is_complete && !chain->n_hosts)
		return;
	/* Only the innermost run can be starting. Otherwise the native stack lacks a host. */
	if (next < -1 && !sample->is_late)
		op_runtime_add_frame(runtime, chain->hosts[0], unknown, 0);
	/* Only the innermost host can be returning. Any others ran frames that were not read. */
	for (int64_t i = 1; i < next && (!sample->is_late || !n_runs); i++)
		op_runtime_add_frame(runtime, chain->hosts[i], unknown, 0);
	for (uint32_t i = 0; i < n_own; next += chain->frames[i++].is_entry) {
		/* A chain that was read late is of a moment of its own, and is kept whole. */
		if (next < 0 && !sample->is_late)
			continue;
		if (next < chain->n_hosts)
			host = chain->hosts[op_max(next, (int64_t)0)];
		else
			host = sample->is_complete ? chain->hosts[chain->n_hosts - 1] :
						     OP_HOST_UNSEEN;
		add(runtime, host, &chain->frames[i]);
	}
	if (chain->n_resumers)
		host = sample->is_complete ? sample->n_frames - 1 : OP_HOST_UNSEEN;
	for (uint32_t i = n_own; i < chain->n_frames; i++)
		add(runtime, host, &chain->frames[i]);
	if (chain->is_whole)
		return;
	if (chain->n_frames && (chain->n_resumers || next >= chain->n_hosts))
		op_runtime_add_frame(runtime, host, unknown, 0);
	for (; !chain->n_resumers && next < chain->n_hosts; next++)
		op_runtime_add_frame(runtime, chain->hosts[next], unknown, 0);
}
