/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Maps sites to symbols. It opens a binary only when the names in the session are not enough. */
#ifndef OP_QUERY_SYMBOLS_H
#define OP_QUERY_SYMBOLS_H

#include "libop/query/definitions.h"

struct op_symbolizer {
	struct op_result *result;
	struct op_table known; /* the keys of the result's symbols, at the same indexes */
	OP_VEC(struct op_chain {
		uint32_t first; /* an index into @chain_symbols */
		uint32_t n;
		bool done;
	}) chains; /* by site */
	OP_VEC(uint32_t) chain_symbols;
	OP_VEC(uint8_t) files; /* by image: whether its files add any names */
	struct op_definitions definitions;
};

op_must_check struct op_error *op_symbolizer_init(struct op_symbolizer *s,
						  struct op_result *result);
void op_symbolizer_deinit(struct op_symbolizer *s);

/**
 * op_symbolize() - the symbols at a site: its function, then the calls inlined in it
 * @chain: valid until the next call
 * @n: 0 if the image's naming rules put the site outside every symbol
 */
op_must_check struct op_error *op_symbolize(struct op_symbolizer *s, uint32_t site,
					    const uint32_t **chain, size_t *n);
/* Finds or adds the symbol of a pseudo-frame, such as "[truncated]". */
op_must_check struct op_error *op_symbolize_mark(struct op_symbolizer *s, const char *name,
						 uint32_t flags, uint32_t *symbol);

#endif
