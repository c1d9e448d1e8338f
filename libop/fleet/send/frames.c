// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/fleet/send/frames.h"

#include "libop/profile/language.h"

bool op_is_definition(const struct op_function *function)
{
	return function && function->start >> OP_LINE_BITS && function->name;
}

static void add_function(struct op_frame_keys *keys, const struct op_ident *ident, uint64_t image,
			 const struct op_function *function)
{
	uint64_t start = function->start;

	if (ident->kind == OP_IMAGE_RUNTIME && op_is_definition(function)) {
		image = op_fleet_definition_key(image, function);
		start = (uint64_t)function->line << OP_LINE_BITS;
	}

	uint64_t key = op_key_text(op_key_number(op_key_number(image, start), function->size),
				   function->name ?: "");
	struct op_buffer *row = op_fleet_batch_new_row(keys->batch, OP_FLEET_FUNCTIONS, key);

	if (!row)
		return;
	op_put_uint(row, image, 8);
	op_put_uint(row, start, 8);
	op_put_uint(row, function->size, 8);
	op_put_sized_text(row, function->name ?: "");
	op_put_sized_text(row, ident->path);
	op_put_sized_text(row, function->file ?: "");
}

static void add_code(struct op_frame_keys *keys, uint64_t image, const struct op_saved_code *code)
{
	struct op_buffer *row = op_fleet_batch_new_row(keys->batch, OP_FLEET_CODE,
						       op_key_number(image, code->start));

	if (!row)
		return;
	op_put_uint(row, image, 8);
	op_put_uint(row, code->start, 8);
	op_put_sized(row, code->bytes, code->size);
}

struct op_error *op_frame_keys_begin(struct op_frame_keys *keys)
{
	op_vec_each(image, &keys->profile->images) {
		uint64_t key = op_fleet_image_key(&image->ident);

		OP_TRY(op_vec_push(&keys->images, key));
		op_vec_each(function, &image->functions)
			add_function(keys, &image->ident, key, function);
		op_vec_each(code, &image->code)
			add_code(keys, key, code);
	}
	return NULL;
}

static struct op_keyed_site key_site(const struct op_frame_keys *keys, const struct op_site *site)
{
	const struct op_profile_image *image = &keys->profile->images.v[site->image];
	const struct op_function *function = op_profile_function(image, site->offset);
	struct op_keyed_site keyed = {
		.frame = { .image = keys->images.v[site->image], .offset = site->offset },
		.function = function && function->name ? function->start : site->offset,
	};

	if (image->ident.kind == OP_IMAGE_RUNTIME && op_is_definition(function)) {
		keyed.function = (uint64_t)function->line << OP_LINE_BITS;
		keyed.frame.image = op_fleet_definition_key(keyed.frame.image, function);
		keyed.frame.offset = keyed.function | op_runtime_line(site->offset);
	}
	return keyed;
}

static enum op_image_kind kind_at(const struct op_profile *profile, uint32_t site)
{
	return profile->images.v[op_site_at(profile, site)->image].ident.kind;
}

/*
 * What a report does with the frames below a runtime's frame depends on that frame, on its host,
 * and on the innermost host that is in a file, which it takes for the interpreter.
 */
static struct keyed_node enter(const struct op_frame_keys *keys, uint32_t caller, uint32_t site)
{
	struct keyed_node node =
		caller == OP_NONE ? (struct keyed_node){ .cut = OP_NONE } : keys->nodes.v[caller];
	enum op_image_kind kind = kind_at(keys->profile, site);
	bool is_host =
		node.has_runtime &&
		kind_at(keys->profile, op_node_at(keys->profile, caller)->site) == OP_IMAGE_RUNTIME;

	if (is_host && (kind == OP_IMAGE_FILE || (kind == OP_IMAGE_JIT && !node.has_interpreter)))
		node.cut = caller;
	node.has_interpreter |= is_host && kind == OP_IMAGE_FILE;
	node.has_runtime |= kind == OP_IMAGE_RUNTIME;
	return node;
}

struct op_error *op_frame_keys_update(struct op_frame_keys *keys)
{
	const struct op_profile *profile = keys->profile;

	while (keys->sites.n < profile->sites.n)
		OP_TRY(op_vec_push(&keys->sites,
				   key_site(keys, op_site_at(profile, (uint32_t)keys->sites.n))));
	while (keys->nodes.n < profile->nodes.n) {
		const struct op_node *node = op_node_at(profile, (uint32_t)keys->nodes.n);
		struct keyed_node keyed = enter(keys, node->parent, node->site);

		keyed.stack = op_fleet_stack_key(keyed.stack, keys->sites.v[node->site].frame);
		OP_TRY(op_vec_push(&keys->nodes, keyed));
	}
	return NULL;
}

/* Lists the sites from @node out to @cut. */
static op_must_check struct op_error *find_path(struct op_frame_keys *keys, uint32_t node,
						uint32_t cut)
{
	for (keys->path.n = 0; node != OP_NONE;
	     node = node == cut ? OP_NONE : op_node_at(keys->profile, node)->parent)
		OP_TRY(op_vec_push(&keys->path, op_node_at(keys->profile, node)->site));
	return NULL;
}

static void put_path(const struct op_frame_keys *keys, struct op_buffer *row, uint64_t key)
{
	size_t n = keys->path.n;

	op_put_uint(row, key, 8);
	for (int column = 0; column < 2; column++) {
		op_put_varint(row, n);

		char *to = op_buffer_extend(row, n * sizeof(uint64_t));

		for (size_t i = 0; to && i < n; i++) {
			const struct op_fleet_frame *frame =
				&keys->sites.v[keys->path.v[n - 1 - i]].frame;

			memcpy(to + i * sizeof(uint64_t), column ? &frame->offset : &frame->image,
			       sizeof(uint64_t));
		}
	}
}

struct op_error *op_frame_keys_add_stacks(struct op_frame_keys *keys,
					  const struct op_sample *sample, uint64_t *stack,
					  uint64_t *fold)
{
	*stack = *fold = 0;
	if (sample->caller == OP_NONE)
		return NULL;
	*stack = keys->nodes.v[sample->caller].stack;

	struct op_buffer *row = op_fleet_batch_new_row(keys->batch, OP_FLEET_STACKS, *stack);

	if (row) {
		OP_TRY(find_path(keys, sample->caller, OP_NONE));
		put_path(keys, row, *stack);
	}
	if (!keys->nodes.v[sample->caller].has_runtime ||
	    op_image_kind_is_kernel(kind_at(keys->profile, sample->site)))
		return NULL;
	OP_TRY(find_path(keys, sample->caller, enter(keys, sample->caller, sample->site).cut));
	for (size_t i = keys->path.n; i-- > 0;)
		*fold = op_fleet_stack_key(*fold, keys->sites.v[keys->path.v[i]].frame);
	row = op_fleet_batch_new_row(keys->batch, OP_FLEET_STACKS, *fold);
	if (row)
		put_path(keys, row, *fold);
	return NULL;
}

void op_frame_keys_deinit(struct op_frame_keys *keys)
{
	op_vec_deinit(&keys->images);
	op_vec_deinit(&keys->sites);
	op_vec_deinit(&keys->nodes);
	op_vec_deinit(&keys->path);
}
