/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What makes two symbols one function. Every view and format goes by this. */
#ifndef OP_QUERY_IDENTITY_H
#define OP_QUERY_IDENTITY_H

#include "libop/query/result.h"

/*
 * Equal for the symbols of one function in one result, and usable as the key of a table.
 *
 * A function is a name at an address in one build of a file at one path. The kernel and its modules
 * have an image for each boot or load, and those of one build are the same code. An inlined function
 * has no single address, and nor has generated code, which is compiled anew in each process. So the
 * first goes by its name and its place in the source, and the second by its name and its program.
 * A runtime's function has one symbol for all the runs and programs: see definitions.h.
 */
struct op_function_key {
	uint64_t path, name; /* the addresses of pooled strings */
	uint64_t app; /* likewise, and 0 except for generated code */
	uint64_t build, start;
	uint32_t inlined, definition;
};

/* @app is what op_result_owner() gives for the symbol's image. */
struct op_function_key op_function_key(const struct op_symbol *symbol, const char *app);
/* The key that matches the two sides of a comparison: names alone, which it adds to @pool. */
op_must_check struct op_error *op_function_match_key(const struct op_symbol *symbol,
						     struct op_strings *pool,
						     struct op_function_key *key);
/* Tells apart the builds at one path. It is the same for all generated code. */
uint64_t op_build_key(const struct op_ident *ident);

#endif
