// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/unwind/address_space.h"

enum {
	LEAF_MAX = 64,
	/* A change keeps parts of two leaves, and adds one mapping. */
	NEW_LEAVES_MAX = 3,
};

/* A leaf is never empty, and never changes. It holds its images; NULL stands for the JIT image. */
struct leaf {
	uint32_t references, n;
	struct op_mapping v[];
};

struct branch {
	uint64_t end; /* of the leaf's last mapping */
	struct leaf *leaf;
};

/* A root changes only while it has one reference. */
struct op_mapping_root {
	size_t references, n, cap;
	struct branch v[];
};

/* The mappings that replace some leaves. */
struct run {
	size_t n;
	struct op_mapping v[2 * LEAF_MAX + 1];
};

static size_t total_bytes;

static size_t leaf_bytes(size_t n)
{
	return sizeof(struct leaf) + n * sizeof(struct op_mapping);
}

static size_t root_bytes(size_t cap)
{
	return sizeof(struct op_mapping_root) + cap * sizeof(struct branch);
}

static struct leaf *leaf_create(const struct op_mapping *v, size_t n)
{
	struct leaf *leaf = malloc(leaf_bytes(n));

	if (!leaf)
		return NULL;
	total_bytes += leaf_bytes(n);
	leaf->references = 1;
	leaf->n = (uint32_t)n;
	memcpy(leaf->v, v, n * sizeof(*v));
	for (size_t i = 0; i < n; i++)
		op_image_get(v[i].image);
	return leaf;
}

static void leaf_put(struct leaf *leaf)
{
	if (--leaf->references)
		return;
	for (size_t i = 0; i < leaf->n; i++)
		op_image_put(leaf->v[i].image);
	total_bytes -= leaf_bytes(leaf->n);
	free(leaf);
}

static void root_put(struct op_mapping_root *root)
{
	if (!root || --root->references)
		return;
	for (size_t i = 0; i < root->n; i++)
		leaf_put(root->v[i].leaf);
	total_bytes -= root_bytes(root->cap);
	free(root);
}

/* Gives @space a root of its own, with room for a change. Returns NULL if there is no memory. */
static struct op_mapping_root *own_root(struct op_address_space *space)
{
	struct op_mapping_root *old = space->root;
	size_t n = old ? old->n : 0, cap = n + n / 2 + NEW_LEAVES_MAX;

	if (old && old->references == 1 && n + NEW_LEAVES_MAX - 1 <= old->cap)
		return old;

	struct op_mapping_root *root = malloc(root_bytes(cap));

	if (!root)
		return NULL;
	total_bytes += root_bytes(cap);
	*root = (struct op_mapping_root){ .references = 1, .n = n, .cap = cap };
	for (size_t i = 0; i < n; i++) {
		root->v[i] = old->v[i];
		root->v[i].leaf->references++;
	}
	root_put(old);
	return space->root = root;
}

static void append(struct run *run, struct op_mapping mapping)
{
	struct op_mapping *next = run->v + run->n;

	if (mapping.start >= mapping.end)
		return;
	if (run->n && !mapping.image && !next[-1].image && next[-1].end == mapping.start)
		next[-1].end = mapping.end;
	else
		run->v[run->n++] = mapping;
}

static void append_within(struct run *run, const struct leaf *leaf, uint64_t start, uint64_t end)
{
	for (size_t i = 0; i < leaf->n; i++)
		append(run, op_mapping_within(leaf->v[i], start, end));
}

/* Puts the mappings of @run in the place of @n_old leaves, from number @first on. */
static op_must_check struct op_error *replace_leaves(struct op_address_space *space, size_t first,
						     size_t n_old, const struct run *run)
{
	struct op_mapping_root *root = space->root;
	size_t n_new = (run->n + LEAF_MAX - 1) / LEAF_MAX;
	struct branch fresh[NEW_LEAVES_MAX];

	for (size_t i = 0; i < n_new; i++) {
		size_t from = i * run->n / n_new, to = (i + 1) * run->n / n_new;

		fresh[i] = (struct branch){ .end = run->v[to - 1].end,
					    .leaf = leaf_create(run->v + from, to - from) };
		if (fresh[i].leaf)
			continue;
		while (i--)
			leaf_put(fresh[i].leaf);
		return op_error_nomem();
	}
	for (size_t i = first; i < first + n_old; i++) {
		space->n -= root->v[i].leaf->n;
		leaf_put(root->v[i].leaf);
	}
	if (n_new != n_old)
		memmove(root->v + first + n_new, root->v + first + n_old,
			(root->n - first - n_old) * sizeof(*root->v));
	memcpy(root->v + first, fresh, n_new * sizeof(*fresh));
	root->n += n_new - n_old;
	space->n += run->n;
	return NULL;
}

/* Clears a range, and puts @mapping there, which may be empty. */
static op_must_check struct op_error *replace(struct op_address_space *space, uint64_t start,
					      uint64_t end, struct op_mapping mapping)
{
	if (start >= end)
		return NULL;

	const struct op_mapping_root *root = own_root(space);
	struct run run;

	OP_TRY_ALLOC(root);
	run.n = 0;
	if (!root->n) {
		append(&run, mapping);
		return replace_leaves(space, 0, 0, &run);
	}

	size_t first = op_partition_point(i, root->n - 1, root->v[i].end < start);
	size_t last = op_partition_point(i, root->n - 1, root->v[i].end < end);

	append_within(&run, root->v[first].leaf, 0, start);
	append(&run, mapping);
	append_within(&run, root->v[last].leaf, end, UINT64_MAX);
	return replace_leaves(space, first, last - first + 1, &run);
}

struct op_error *op_address_space_map(struct op_address_space *space,
				      const struct op_mapping *mapping)
{
	struct op_mapping stored = *mapping;

	if (stored.image == space->jit)
		stored.image = NULL;
	return replace(space, stored.start, stored.end, stored);
}

struct op_error *op_address_space_unmap(struct op_address_space *space, uint64_t start,
					uint64_t end)
{
	struct op_mapping first;

	/* Leave the tree shared if nothing is mapped there. */
	if (!op_address_space_next(space, start, &first) || first.start >= end)
		return NULL;
	return replace(space, start, end, (struct op_mapping){ 0 });
}

void op_address_space_copy(struct op_address_space *to, const struct op_address_space *from)
{
	if (from->root)
		from->root->references++;
	root_put(to->root);
	to->root = from->root;
	to->n = from->n;
}

void op_address_space_deinit(struct op_address_space *space)
{
	root_put(op_take(space->root));
	space->n = 0;
}

size_t op_address_spaces_bytes(void)
{
	return total_bytes;
}

bool op_address_space_next(const struct op_address_space *space, uint64_t address,
			   struct op_mapping *out)
{
	const struct op_mapping_root *root = space->root;

	if (!root)
		return false;

	size_t at = op_partition_point(i, root->n, root->v[i].end <= address);

	if (at == root->n)
		return false;

	const struct leaf *leaf = root->v[at].leaf;

	*out = leaf->v[op_partition_point(i, leaf->n, leaf->v[i].end <= address)];
	out->image = out->image ?: space->jit;
	return true;
}
