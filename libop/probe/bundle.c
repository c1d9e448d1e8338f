// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/probe/bundle.h"

#include "libop/base/search.h"
#include "libop/base/text.h"

struct parts {
	struct op_buffer kernel, libraries, offsets, strings;
};

static void parts_deinit(struct parts *parts)
{
	op_buffer_deinit(&parts->kernel);
	op_buffer_deinit(&parts->libraries);
	op_buffer_deinit(&parts->offsets);
	op_buffer_deinit(&parts->strings);
}

static uint32_t flags_of(const struct op_probe_point *point,
			 const struct op_bundle_options *options)
{
	if (!point->is_entry)
		return OP_POINT_EXIT;
	return options->stacks ? OP_POINT_STACK : 0;
}

static void add_kernel(struct parts *parts, const struct op_probe_set *set, bool entries,
		       const struct op_bundle_options *options)
{
	for (uint32_t id = 0; id < set->points.n; id++) {
		const struct op_probe_point *point = op_probe_point_at(set, id);

		if (point->file || point->is_entry != entries ||
		    !op_probe_point_is_live(set, point))
			continue;

		const struct op_probe_function *function = &set->functions.v[point->function];
		const struct op_bundle_kernel_probe probe = {
			.function = op_put_string(&parts->strings, function->symbol),
			.offset = (uint32_t)function->address,
			.flags = flags_of(point, options),
			.id = id,
		};

		op_put_bytes(&parts->kernel, &probe, sizeof(probe));
	}
}

OP_DEFINE_ORDER(by_offset, struct op_bundle_offset, op_cmp(a->offset, b->offset))

static op_must_check struct op_error *add_library(struct parts *parts,
						  const struct op_probe_set *set,
						  const struct op_probe_file *file,
						  const struct op_bundle_options *options)
{
	op_auto_vec OP_VEC(struct op_bundle_offset) offsets = { 0 };

	for (uint32_t id = 0; id < set->points.n; id++) {
		const struct op_probe_point *point = op_probe_point_at(set, id);

		if (point->file && point->file == file)
			OP_TRY(op_vec_push(&offsets, (struct op_bundle_offset){
							     .offset = point->offset,
							     .flags = flags_of(point, options),
							     .id = id }));
	}
	if (!offsets.n)
		return NULL;
	op_vec_sort(&offsets, by_offset);
	op_put_bytes(&parts->offsets, offsets.v, offsets.n * sizeof(*offsets.v));

	struct op_bundle_library library = { .n_offsets = (uint32_t)offsets.n };

	library.name = op_put_string(&parts->strings, op_basename(file->path));
	/* Name the open descriptor, since another file may be at the path by now. */
	library.path = op_put_string(&parts->strings, file->handle);
	op_put_bytes(&parts->libraries, &library, sizeof(library));
	return NULL;
}

struct op_error *op_bundle_build(const struct op_probe_set *set,
				 const struct op_bundle_options *options, struct op_buffer *out)
{
	op_cleanup(parts_deinit) struct parts parts = { 0 };
	const struct op_buffer *order[] = { &parts.kernel, &parts.libraries, &parts.offsets,
					    &parts.strings };
	struct op_bundle_head head = {
		.size = sizeof(head),
		.version = OP_BUNDLE_VERSION,
		.mode = OP_BUNDLE_COUNT,
		.buffer_size = options->buffer_size,
		.application = op_put_string(&parts.strings, options->application ?: "*"),
	};

	op_vec_each(function, &set->functions)
		if (function->exits.n)
			head.mode = OP_BUNDLE_TIME;
	/* The last probe to be placed runs first, and an entry must see the true return address. */
	add_kernel(&parts, set, false, options);
	add_kernel(&parts, set, true, options);
	op_vec_each(loaded, &set->loader.all)
		OP_TRY(add_library(&parts, set, (*loaded)->file, options));
	head.n_kernel = parts.kernel.size / sizeof(struct op_bundle_kernel_probe);
	head.n_libraries = parts.libraries.size / sizeof(struct op_bundle_library);
	head.n_offsets = parts.offsets.size / sizeof(struct op_bundle_offset);
	head.strings_size = parts.strings.size;
	for (size_t i = 0; i < OP_ARRAY_SIZE(order); i++) {
		OP_TRY(op_buffer_error(order[i]));
		head.size += order[i]->size;
	}
	op_buffer_cut(out, 0);
	op_put_bytes(out, &head, sizeof(head));
	for (size_t i = 0; i < OP_ARRAY_SIZE(order); i++)
		op_put_bytes(out, op_buffer_text(order[i]), order[i]->size);
	return op_buffer_error(out);
}

uint32_t op_bundle_rejected_point(const struct op_buffer *bundle,
				  const struct op_bundle_fault *fault)
{
	const struct op_bundle_head *head = (const void *)bundle->data;
	const struct op_bundle_kernel_probe *kernel = (const void *)(head + 1);
	const struct op_bundle_library *libraries = (const void *)(kernel + head->n_kernel);
	const struct op_bundle_offset *offsets = (const void *)(libraries + head->n_libraries);

	if (fault->part == OP_PART_KERNEL && fault->index < head->n_kernel)
		return kernel[fault->index].id;
	if (fault->part == OP_PART_OFFSET && fault->index < head->n_offsets)
		return offsets[fault->index].id;
	if (fault->part != OP_PART_LIBRARY || fault->index >= head->n_libraries)
		return OP_NONE;
	for (uint32_t i = 0; i < fault->index; i++)
		offsets += libraries[i].n_offsets;
	return offsets->id;
}
