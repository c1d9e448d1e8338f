// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/unwind/address_space.h"

struct op_error *op_address_space_map(struct op_address_space *space,
				      const struct op_mapping *mapping)
{
	if (mapping->start >= mapping->end)
		return NULL;
	OP_TRY_ALLOC(op_vec_reserve(&space->maps, 2));

	struct op_mapping *v = space->maps.v, pieces[3];
	size_t first = op_partition_point(i, space->maps.n, v[i].end <= mapping->start);
	size_t last = op_partition_point(i, space->maps.n, v[i].start < mapping->end);
	size_t n = 0;

	/* v[first] to v[last - 1] overlap the new mapping. Their parts outside it are kept. */
	if (first < last && v[first].start < mapping->start) {
		pieces[n] = v[first];
		pieces[n++].end = mapping->start;
	}
	pieces[n++] = *mapping;
	if (first < last && v[last - 1].end > mapping->end) {
		pieces[n] = v[last - 1];
		pieces[n].offset += mapping->end - pieces[n].start;
		pieces[n++].start = mapping->end;
	}
	for (size_t i = 0; i < n; i++)
		op_image_get(pieces[i].image);
	for (size_t i = first; i < last; i++)
		op_image_put(v[i].image);
	memmove(v + first + n, v + last, (space->maps.n - last) * sizeof(*v));
	memcpy(v + first, pieces, n * sizeof(*v));
	space->maps.n += n - (last - first);
	return NULL;
}

struct op_error *op_address_space_copy(struct op_address_space *to,
				       const struct op_address_space *from)
{
	OP_TRY_ALLOC(op_vec_reserve(&to->maps, from->maps.n));
	op_vec_each(m, &from->maps) {
		OP_TRY(op_vec_push(&to->maps, *m));
		op_image_get(m->image);
	}
	return NULL;
}

void op_address_space_deinit(struct op_address_space *space)
{
	op_vec_each(m, &space->maps)
		op_image_put(m->image);
	op_vec_deinit(&space->maps);
}
