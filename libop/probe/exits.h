/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds where a call ends: at a return instruction of the function, or of a function that it
 * tail-calls, which may be in another library.
 */
#ifndef OP_PROBE_EXITS_H
#define OP_PROBE_EXITS_H

#include "libop/base/table.h"
#include "libop/probe/body.h"
#include "libop/probe/loader.h"

struct op_code_place {
	struct op_probe_file *file;
	uint64_t address;
	uint64_t length; /* of the instruction; set only where a probe goes */
	struct op_last_step last_step; /* for an exit just before a return; otherwise all zero */
};

typedef OP_VEC(struct op_code_place) op_code_places;

/* Caches the functions that it has decoded, since many tail calls go to the same few. */
struct op_exit_finder {
	struct op_loader *loader;
	struct op_table nodes;
	uint32_t searches;
};

void op_exit_finder_init(struct op_exit_finder *finder, struct op_loader *loader);
void op_exit_finder_deinit(struct op_exit_finder *finder);
/* Adds the exits of the function at @address. Those behind an indirect jump are not found. */
op_must_check struct op_error *op_find_exits(struct op_exit_finder *finder,
					     struct op_probe_file *file, uint64_t address,
					     op_code_places *into);

/* Decodes @function, whose size may be unknown. Deinit @body after a failure too. */
op_must_check struct op_error *op_read_body(struct op_probe_file *file,
					    const struct op_probe_symbol *function,
					    struct op_body *body);
/* Adds the implementations that an IFUNC @resolver may return; none if they are unknown. */
op_must_check struct op_error *op_find_variants(struct op_probe_file *file, uint64_t resolver,
						op_addresses *into);

#endif
