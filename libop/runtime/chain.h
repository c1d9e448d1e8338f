/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Places a chain of frames that holds no address on the native stack. It falls into runs, one for
 * each time that C code entered the interpreter, so the runs and their hosts are paired by counting.
 */
#ifndef OP_RUNTIME_CHAIN_H
#define OP_RUNTIME_CHAIN_H

#include "libop/runtime/reader.h"

/* A recipe puts out at least a word for each frame. */
#define OP_CHAIN_MAX OP_RECIPE_WORDS_MAX

struct op_chain_frame {
	uint32_t function;
	uint32_t line : 30;
	uint32_t is_entry : 1; /* it is the outermost frame of a run */
	uint32_t is_hidden : 1; /* it is the runtime's own device, and is not shown */
};

/* Both arrays start with the innermost. */
struct op_chain {
	enum op_language language;
	bool is_whole; /* it was followed to its end */
	uint32_t n_frames, n_hosts;
	uint32_t n_resumers; /* so many outer frames resumed this fiber, on other native stacks */
	struct op_chain_frame frames[OP_CHAIN_MAX];
	uint32_t hosts[OP_CHAIN_MAX];
};

static inline void op_chain_init(struct op_chain *chain, enum op_language language)
{
	chain->language = language;
	chain->is_whole = false;
	chain->n_frames = chain->n_hosts = chain->n_resumers = 0;
}

static inline void op_chain_add_frame(struct op_chain *chain, struct op_chain_frame frame)
{
	if (chain->n_frames < OP_CHAIN_MAX)
		chain->frames[chain->n_frames++] = frame;
}

static inline void op_chain_add_host(struct op_chain *chain, uint32_t host)
{
	if (chain->n_hosts < OP_CHAIN_MAX)
		chain->hosts[chain->n_hosts++] = host;
}

/* Adds the frames to the stack in hand. */
void op_chain_place(struct op_runtime *runtime, const struct op_runtime_sample *sample,
		    const struct op_chain *chain);

#endif
