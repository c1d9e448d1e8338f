// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/store/tree.h"

enum {
	COLUMN_IMAGE,
	COLUMN_OFFSET,
	COLUMN_LENGTH,
	COLUMN_PARENT,
	COLUMN_SITE,
	COLUMNS
};

static void put_site(struct op_tree_writer *tree, const struct op_profile *profile, uint32_t index,
		     uint64_t *last_offset, struct op_block_writer *w)
{
	uint32_t *number = &tree->site_numbers.v[index];
	const struct op_site *site = op_site_at(profile, index);

	/* A number above n_sites_put is left over from a failed commit, and is assigned again. */
	if (*number && *number <= tree->n_sites_put) {
		op_put_varint(&w->column[COLUMN_SITE], *number);
		return;
	}
	*number = ++tree->n_sites_put;
	op_put_varint(&w->column[COLUMN_SITE], 0);
	op_put_varint(&w->column[COLUMN_IMAGE], site->image);
	op_put_zigzag(&w->column[COLUMN_OFFSET], (int64_t)(site->offset - *last_offset));
	*last_offset = site->offset;
}

struct op_error *op_tree_put(struct op_tree_writer *tree, const struct op_profile *profile,
			     struct op_block_writer *w)
{
	uint64_t last_offset = 0;

	tree->n_sites_put = tree->n_sites;
	tree->n_nodes_put = profile->nodes.n;
	if (tree->n_nodes == profile->nodes.n)
		return NULL;
	OP_TRY(op_vec_resize(&tree->site_numbers, profile->sites.n));
	op_put_varint(&w->head, tree->n_sites);
	op_put_varint(&w->head, tree->n_nodes);
	/* A new stack adds a chain of nodes, each the parent of the next. */
	for (uint32_t i = tree->n_nodes; i < profile->nodes.n;) {
		uint32_t first = i, parent = op_node_at(profile, i)->parent;

		do
			put_site(tree, profile, op_node_at(profile, i++)->site, &last_offset, w);
		while (i < profile->nodes.n && op_node_at(profile, i)->parent == i - 1);
		op_put_varint(&w->column[COLUMN_LENGTH], i - first - 1);
		op_put_varint(&w->column[COLUMN_PARENT], parent == OP_NONE ? 0 : first - parent);
	}
	return op_block_finish(w, OP_BLOCK_STACKS, COLUMNS);
}

void op_tree_committed(struct op_tree_writer *tree)
{
	tree->n_sites = tree->n_sites_put;
	tree->n_nodes = tree->n_nodes_put;
}

struct stacks_decoder {
	struct op_reader column[COLUMNS];
	uint64_t last_offset;
	bool bad;
};

static op_must_check struct op_error *read_node(struct op_tree_reader *tree,
						struct stacks_decoder *d, uint32_t parent)
{
	uint64_t site = op_read_varint(&d->column[COLUMN_SITE]);
	uint16_t depth = parent ? tree->nodes.v[parent - 1].depth + 1 : 1;

	if (!site) {
		uint64_t image = op_read_varint(&d->column[COLUMN_IMAGE]);

		d->last_offset += (uint64_t)op_read_zigzag(&d->column[COLUMN_OFFSET]);
		d->bad |= image >= OP_SEGMENT_IMAGES_MAX;
		OP_TRY(op_vec_push(&tree->sites,
				   (struct op_tree_site){ .offset = d->last_offset,
							  .image = (uint32_t)image + 1 }));
		site = tree->sites.n;
	}
	d->bad |= site > tree->sites.n || depth > OP_STACK_DEPTH_MAX ||
		  tree->nodes.n >= OP_SEGMENT_NODES_MAX || d->column[COLUMN_SITE].failed;
	return op_vec_push(
		&tree->nodes,
		(struct op_tree_node){ .parent = parent, .site = (uint32_t)site, .depth = depth });
}

struct op_error *op_tree_read(struct op_tree_reader *tree, struct op_reader *r)
{
	uint64_t first_site = op_read_varint(r), first_node = op_read_varint(r);
	size_t had_sites = tree->sites.n, had_nodes = tree->nodes.n;
	struct stacks_decoder d = { 0 };

	for (unsigned int i = 0; i < COLUMNS; i++)
		d.column[i] = op_read_column(r);
	if (r->failed || first_site < had_sites || first_node < had_nodes ||
	    first_site > first_node || first_node > OP_SEGMENT_NODES_MAX) {
		op_reader_fail(r);
		return NULL;
	}
	/* If an earlier block was lost, its sites and nodes become zeroed placeholders. */
	OP_TRY(op_vec_resize(&tree->sites, first_site));
	OP_TRY(op_vec_resize(&tree->nodes, first_node));
	while (op_reader_left(&d.column[COLUMN_LENGTH]) && !d.bad) {
		uint64_t more = op_read_varint(&d.column[COLUMN_LENGTH]);
		uint64_t back = op_read_varint(&d.column[COLUMN_PARENT]);

		d.bad = back > tree->nodes.n;
		if (!d.bad)
			OP_TRY(read_node(tree, &d,
					 back ? (uint32_t)(tree->nodes.n - back + 1) : 0));
		for (; more && !d.bad; more--)
			OP_TRY(read_node(tree, &d, (uint32_t)tree->nodes.n));
	}
	for (unsigned int i = 0; i < COLUMNS; i++)
		d.bad |= d.column[i].failed;
	if (d.bad) {
		tree->sites.n = had_sites;
		tree->nodes.n = had_nodes;
		op_reader_fail(r);
	}
	return NULL;
}

/* Whether the node, its site and its image all survived any damage. */
static bool is_resolvable(const struct op_tree_reader *tree, uint64_t node, const uint32_t *images,
			  size_t n_images)
{
	uint32_t site = node <= tree->nodes.n ? tree->nodes.v[node - 1].site : 0;
	uint32_t image = site ? tree->sites.v[site - 1].image : 0;

	return image && image <= n_images && images[image - 1] != OP_NONE;
}

void op_tree_find_runtimes(struct op_tree_reader *tree, const struct op_profile *profile,
			   const uint32_t *images, size_t n_images)
{
	for (size_t i = 0; i < tree->nodes.n; i++) {
		struct op_tree_node *node = &tree->nodes.v[i];

		if (!is_resolvable(tree, i + 1, images, n_images))
			continue;

		uint32_t image = images[tree->sites.v[node->site - 1].image - 1];

		node->has_runtime = profile->images.v[image].ident.kind == OP_IMAGE_RUNTIME ||
				    (node->parent && tree->nodes.v[node->parent - 1].has_runtime);
	}
}

struct op_error *op_tree_resolve(struct op_tree_reader *tree, struct op_profile *profile,
				 const uint32_t *images, size_t n_images, uint64_t caller,
				 uint32_t *node, bool *broken)
{
	*node = OP_NONE;
	*broken = false;
	tree->path.n = 0;
	for (; caller; caller = tree->nodes.v[caller - 1].parent) {
		if (caller <= tree->nodes.n && tree->nodes.v[caller - 1].index) {
			*node = tree->nodes.v[caller - 1].index - 1;
			*broken = tree->nodes.v[caller - 1].broken;
			break;
		}
		if (!is_resolvable(tree, caller, images, n_images)) {
			*broken = true;
			break;
		}
		OP_TRY(op_vec_push(&tree->path, (uint32_t)caller - 1));
	}
	while (tree->path.n) {
		struct op_tree_node *stored = &tree->nodes.v[tree->path.v[--tree->path.n]];
		struct op_tree_site *site = &tree->sites.v[stored->site - 1];

		if (!site->index) {
			OP_TRY(op_profile_site(profile, images[site->image - 1], site->offset,
					       &site->index));
			site->index++;
		}
		OP_TRY(op_profile_node(profile, *node, site->index - 1, node));
		stored->index = *node + 1;
		stored->broken = *broken;
	}
	return NULL;
}

void op_tree_reader_deinit(struct op_tree_reader *tree)
{
	op_vec_deinit(&tree->sites);
	op_vec_deinit(&tree->nodes);
	op_vec_deinit(&tree->path);
}
