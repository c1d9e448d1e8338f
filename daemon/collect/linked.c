// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/collect/linked.h"

void op_linked_find(struct op_linked *linked, const struct op_address_space *space,
		    struct op_image *exe)
{
	struct op_image *others[OP_LINKED_MAX];
	size_t n = 0;

	linked->n = 0;
	if (!exe)
		return;
	linked->v[linked->n++] = exe;
	op_address_space_each(m, space)
		if (m->image != exe && op_image_kind(m->image) == OP_IMAGE_FILE &&
		    op_image_is_whole_elf(m->image))
			others[n++ % OP_LINKED_MAX] = m->image;
	n = op_min(n, (size_t)OP_LINKED_MAX);
	for (size_t user = 0; user < linked->n; user++) {
		for (size_t i = n; i--;) {
			if (!op_image_needs(linked->v[user], others[i]))
				continue;
			linked->v[linked->n++] = others[i];
			others[i] = others[--n];
		}
	}
}

bool op_linked_has(const struct op_linked *linked, const struct op_image *image)
{
	for (size_t i = 0; i < linked->n; i++)
		if (linked->v[i] == image)
			return true;
	return op_image_kind(image) == OP_IMAGE_VDSO;
}

void op_linked_keep(struct op_address_space *space, struct op_image *exe)
{
	op_cleanup(op_address_space_deinit) struct op_address_space kept = { 0 };
	struct op_linked linked;

	op_linked_find(&linked, space, exe);
	op_address_space_each(m, space)
		if (kept.n < OP_LINKED_MAX && op_linked_has(&linked, m->image))
			op_ignore_error(op_address_space_map(&kept, m));
	op_address_space_copy(space, &kept);
}
