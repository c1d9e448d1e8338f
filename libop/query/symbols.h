/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From sites to symbols. Files are opened only where the saved names will not do. */
#ifndef OP_QUERY_SYMBOLS_H
#define OP_QUERY_SYMBOLS_H

#include "libop/query/result.h"

struct op_symbolizer {
	struct op_result *result;
	struct op_table known; /* the keys of the result's symbols, at the same indexes */
	OP_VEC(struct op_chain {
		uint32_t first; /* in @links */
		uint32_t n;
		bool done;
	}) chains; /* by site */
	OP_VEC(uint32_t) links;
	OP_VEC(uint8_t) files; /* by image: what its files are good for */
};

op_must_check struct op_error *op_symbolizer_init(struct op_symbolizer *s,
						  struct op_result *result);
void op_symbolizer_deinit(struct op_symbolizer *s);

/**
 * op_symbolize() - the symbols at a site: its function, then the calls inlined in it
 * @chain: valid until the next call
 * @n: 0 for a site of an old session that is outside every symbol
 */
op_must_check struct op_error *op_symbolize(struct op_symbolizer *s, uint32_t site,
					    const uint32_t **chain, size_t *n);
/* A symbol that stands for no code. */
op_must_check struct op_error *op_symbolize_mark(struct op_symbolizer *s, const char *name,
						 uint32_t flags, uint32_t *symbol);

#endif
