/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Encodes and decodes a segment's call tree, which is stored in the file "stacks". */
#ifndef OP_STORE_TREE_H
#define OP_STORE_TREE_H

#include "libop/profile/profile.h"
#include "libop/store/block.h"

/* Nodes keep the profile's numbers; sites are numbered as callers first use them. */
struct op_tree_writer {
	OP_VEC(uint32_t) site_numbers; /* by the profile's site: its number + 1 */
	uint32_t n_sites, n_nodes; /* committed */
	uint32_t n_sites_put, n_nodes_put; /* encoded, but perhaps not committed */
};

/* Adds a block with the nodes that are not committed yet, if there are any. */
op_must_check struct op_error *op_tree_put(struct op_tree_writer *tree,
					   const struct op_profile *profile,
					   struct op_block_writer *w);
/* Records that the block from the last op_tree_put() has been committed. */
void op_tree_committed(struct op_tree_writer *tree);

struct op_tree_site {
	uint64_t offset;
	uint32_t image; /* its number + 1; 0 if its block is missing */
	uint32_t index; /* in the profile + 1, once used */
};

struct op_tree_node {
	uint32_t parent; /* its number + 1; 0 for none */
	uint32_t site; /* its number + 1; 0 if its block is missing */
	uint32_t index; /* in the profile + 1, once used */
	uint16_t depth;
	bool has_runtime; /* see op_tree_find_runtimes() */
	bool broken; /* set with @index: an outer caller is missing */
};

struct op_tree_reader {
	OP_VEC(struct op_tree_site) sites;
	OP_VEC(struct op_tree_node) nodes;
	OP_VEC(uint32_t) path;
};

/* Decodes one block. A malformed one fails the cursor and adds nothing. */
op_must_check struct op_error *op_tree_read(struct op_tree_reader *tree, struct op_reader *r);

/* Marks each node that is a runtime's frame, or is below one. @images is as below. */
void op_tree_find_runtimes(struct op_tree_reader *tree, const struct op_profile *profile,
			   const uint32_t *images, size_t n_images);

/**
 * op_tree_resolve() - put a stored call path into a profile
 * @images: the profile's index for each of @n_images image numbers, or OP_NONE
 * @caller: a node's number + 1, or 0
 * @broken: set if outer callers are missing, in which case @node has the rest
 */
op_must_check struct op_error *op_tree_resolve(struct op_tree_reader *tree,
					       struct op_profile *profile, const uint32_t *images,
					       size_t n_images, uint64_t caller, uint32_t *node,
					       bool *broken);
void op_tree_reader_deinit(struct op_tree_reader *tree);

#endif
