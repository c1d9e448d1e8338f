// SPDX-License-Identifier: GPL-2.0-or-later
#include "bundle.h"

#ifdef __KERNEL__
#include <linux/errno.h>
#include <linux/string.h>
#else
#include <errno.h>
#include <string.h>
#endif

static int check_head(const struct op_bundle_head *head, __u64 size)
{
	__u64 tables;

	if (size < sizeof(*head))
		return -EINVAL;
	if (head->version != OP_BUNDLE_VERSION)
		return -EPROTO;
	if (size > OP_BUNDLE_MAX_SIZE || head->n_kernel > OP_BUNDLE_MAX_KERNEL ||
	    head->n_libraries > OP_BUNDLE_MAX_LIBRARIES ||
	    head->n_offsets > OP_BUNDLE_MAX_OFFSETS || head->buffer_size > OP_BUNDLE_MAX_BUFFER)
		return -E2BIG;
	tables = head->n_kernel * sizeof(struct op_bundle_kernel_probe) +
		 head->n_libraries * sizeof(struct op_bundle_library) +
		 head->n_offsets * sizeof(struct op_bundle_offset);
	if (head->size != size || sizeof(*head) + tables + head->strings_size != size)
		return -EINVAL;
	if (head->mode != OP_BUNDLE_COUNT && head->mode != OP_BUNDLE_TIME)
		return -EINVAL;
	if (head->buffer_size && head->buffer_size < OP_BUNDLE_MIN_BUFFER)
		return -EINVAL;
	if (head->reserved[0] || head->reserved[1] || head->reserved[2])
		return -EINVAL;
	if (!head->strings_size || ((const char *)head)[size - 1])
		return -EINVAL;
	return head->n_kernel || head->n_offsets ? 0 : -EINVAL;
}

/* The last byte of the strings is a NUL, so none runs off the end. */
static int check_string(const struct op_bundle *bundle, __u32 at, __u32 longest)
{
	if (at >= bundle->head->strings_size || !bundle->strings[at])
		return -EINVAL;
	return strnlen(bundle->strings + at, longest + 1) > longest ? -ENAMETOOLONG : 0;
}

static int check_path(const struct op_bundle *bundle, __u32 at)
{
	return check_string(bundle, at, OP_BUNDLE_MAX_PATH) ?:
		       (bundle->strings[at] == '/' ? 0 : -EINVAL);
}

static int check_flags(const struct op_bundle *bundle, __u32 flags)
{
	if (flags & ~OP_POINT_FLAGS)
		return -EINVAL;
	return flags & OP_POINT_EXIT && bundle->head->mode != OP_BUNDLE_TIME ? -EINVAL : 0;
}

static int check_application(const struct op_bundle *bundle, struct op_bundle_fault *fault)
{
	__u32 at = bundle->head->application;

	*fault = (struct op_bundle_fault){ .part = OP_PART_APPLICATION };
	if (at < bundle->head->strings_size && !strcmp(bundle->strings + at, "*"))
		return 0;
	return check_path(bundle, at);
}

static int check_kernel(const struct op_bundle *bundle, struct op_bundle_fault *fault)
{
	for (__u32 i = 0; i < bundle->head->n_kernel; i++) {
		const struct op_bundle_kernel_probe *probe = &bundle->kernel[i];
		int err = check_string(bundle, probe->function, OP_BUNDLE_MAX_NAME) ?:
				  check_flags(bundle, probe->flags);

		*fault = (struct op_bundle_fault){ .part = OP_PART_KERNEL, .index = i };
		if (err)
			return err;
		if (probe->flags & OP_POINT_EXIT && probe->offset)
			return -EINVAL;
	}
	return 0;
}

static int check_offsets(const struct op_bundle *bundle, __u32 first, __u32 n,
			 struct op_bundle_fault *fault)
{
	for (__u32 i = first; i < first + n; i++) {
		const struct op_bundle_offset *point = &bundle->offsets[i];

		*fault = (struct op_bundle_fault){ .part = OP_PART_OFFSET, .index = i };
		if (check_flags(bundle, point->flags) || point->offset >> 63 ||
		    (i > first && point->offset < point[-1].offset))
			return -EINVAL;
	}
	return 0;
}

static int check_libraries(const struct op_bundle *bundle, struct op_bundle_fault *fault)
{
	__u32 first = 0;

	for (__u32 i = 0; i < bundle->head->n_libraries; i++) {
		const struct op_bundle_library *library = &bundle->libraries[i];
		int err = check_string(bundle, library->name, OP_BUNDLE_MAX_NAME) ?:
				  check_path(bundle, library->path);

		*fault = (struct op_bundle_fault){ .part = OP_PART_LIBRARY, .index = i };
		if (err)
			return err;
		if (library->reserved || library->n_offsets > bundle->head->n_offsets - first)
			return -EINVAL;
		err = check_offsets(bundle, first, library->n_offsets, fault);
		if (err)
			return err;
		first += library->n_offsets;
	}
	/* Every offset must belong to a library. */
	*fault = (struct op_bundle_fault){ .part = OP_PART_OFFSET, .index = first };
	return first == bundle->head->n_offsets ? 0 : -EINVAL;
}

int op_bundle_parse(const void *data, __u64 size, struct op_bundle *bundle,
		    struct op_bundle_fault *fault)
{
	const struct op_bundle_head *head = data;
	int err = check_head(head, size);

	*fault = (struct op_bundle_fault){ .part = OP_PART_HEAD };
	if (err)
		return err;
	bundle->head = head;
	bundle->kernel = (const void *)(head + 1);
	bundle->libraries = (const void *)(bundle->kernel + head->n_kernel);
	bundle->offsets = (const void *)(bundle->libraries + head->n_libraries);
	bundle->strings = (const void *)(bundle->offsets + head->n_offsets);
	err = check_application(bundle, fault) ?: check_kernel(bundle, fault);
	return err ?: check_libraries(bundle, fault);
}
