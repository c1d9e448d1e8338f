// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/base/vec.h"

bool op_vec_grow(void *elements, size_t *cap, size_t need, size_t size)
{
	size_t new_cap = op_max(need, *cap + *cap / 2 + 8);
	void *v;

	memcpy(&v, elements, sizeof(v));
	v = reallocarray(v, new_cap, size);
	if (!v)
		return false;
	memcpy(elements, &v, sizeof(v));
	*cap = new_cap;
	return true;
}
