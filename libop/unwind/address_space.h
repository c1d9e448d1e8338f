/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The executable mappings of one process. A zeroed structure is an empty address space. */
#ifndef OP_UNWIND_ADDRESS_SPACE_H
#define OP_UNWIND_ADDRESS_SPACE_H

#include "libop/base/search.h"
#include "libop/base/vec.h"
#include "libop/image/image.h"

struct op_mapping {
	uint64_t start, end;
	uint64_t offset; /* of @start within the image; for JIT code, @start itself */
	struct op_image *image;
};

struct op_address_space {
	OP_VEC(struct op_mapping) maps; /* sorted, disjoint, each with a reference to its image */
};

/* Replaces whatever @mapping overlaps, and takes a reference of its own to the image. */
op_must_check struct op_error *op_address_space_map(struct op_address_space *space,
						    const struct op_mapping *mapping);
/* @to must be empty. */
op_must_check struct op_error *op_address_space_copy(struct op_address_space *to,
						     const struct op_address_space *from);
void op_address_space_deinit(struct op_address_space *space);

/* The mapping that holds @address, or NULL. It is valid until the next change of @space. */
static inline const struct op_mapping *op_address_space_find(const struct op_address_space *space,
							     uint64_t address)
{
	const struct op_mapping *v = space->maps.v;
	size_t n = op_partition_point(i, space->maps.n, v[i].start <= address);

	return n && address < v[n - 1].end ? &v[n - 1] : NULL;
}

#define op_address_space_each(m, space) op_vec_each(m, &(space)->maps)

#endif
