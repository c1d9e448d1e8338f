/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The executable mappings of one process. A zeroed structure is an empty address space.
 *
 * It is a sorted tree of two levels. A copy shares the tree, and a change replaces only the leaves
 * that it touches, so neither costs time or memory in proportion to the mappings. All address
 * spaces belong to one thread.
 */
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
	struct op_mapping_root *root;
	size_t n; /* the number of mappings */
	/*
	 * The image of its anonymous code, which the owner sets and holds. It is kept out of the
	 * tree because a forked child shares the tree, but has a JIT image of its own.
	 */
	struct op_image *jit;
};

/*
 * Replaces whatever @mapping overlaps, and takes a reference of its own to the image. Adjoining
 * mappings of @space->jit may become one. A failure changes nothing.
 */
op_must_check struct op_error *op_address_space_map(struct op_address_space *space,
						    const struct op_mapping *mapping);
op_must_check struct op_error *op_address_space_unmap(struct op_address_space *space,
						      uint64_t start, uint64_t end);
/* Replaces the mappings of @to by those of @from. Each keeps its own JIT image. */
void op_address_space_copy(struct op_address_space *to, const struct op_address_space *from);
/* Drops all mappings. The space can be used again. */
void op_address_space_deinit(struct op_address_space *space);
/* The memory that all address spaces take together, without their images. */
size_t op_address_spaces_bytes(void);

/* Finds the lowest mapping that ends above @address. Returns false if there is none. */
bool op_address_space_next(const struct op_address_space *space, uint64_t address,
			   struct op_mapping *out);

static inline const struct op_mapping *op_address_space_lookup(const struct op_address_space *space,
							       uint64_t address,
							       struct op_mapping *out)
{
	return op_address_space_next(space, address, out) && out->start <= address ? out : NULL;
}

/* The mapping that holds @address, or NULL. It is a copy, which lasts to the end of the block. */
#define op_address_space_find(space, address) \
	op_address_space_lookup(space, address, &(struct op_mapping){ 0 })

/* Visits the mappings that overlap a range, in order. The space may change meanwhile. */
#define op_address_space_each_in(m, space, from, to)                       \
	/* NOLINTNEXTLINE(bugprone-macro-parentheses) */                   \
	for (struct op_mapping *m = &(struct op_mapping){ .end = (from) }; \
	     op_address_space_next(space, (m)->end, m) && (m)->start < (to);)
#define op_address_space_each(m, space) op_address_space_each_in(m, space, 0, UINT64_MAX)

/* The part of @mapping that lies within a range. If there is none, its start is not below its end. */
static inline struct op_mapping op_mapping_within(struct op_mapping mapping, uint64_t start,
						  uint64_t end)
{
	start = op_max(start, mapping.start);
	mapping.offset += start - mapping.start;
	mapping.start = start;
	mapping.end = op_min(end, mapping.end);
	return mapping;
}

#endif
