/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Orders for sorting, and binary search over anything that can be indexed, even in a file. */
#ifndef OP_BASE_SEARCH_H
#define OP_BASE_SEARCH_H

#include <stddef.h>

/* Defines a comparison function for qsort(). In @order, a and b point to the two elements. */
#define OP_DEFINE_ORDER(name, type, order)                   \
	static int name(const void *left, const void *right) \
	{                                                    \
		typeof(type) const *a = left, *b = right;    \
		return order;                                \
	}

/**
 * op_partition_point() - count the leading elements for which @is_before holds
 * @i: the name under which @is_before sees the index of an element
 * @n: the number of elements
 * @is_before: an expression that is true up to some index, and false from there on
 *
 * With "v[i].start <= address", the element before the result is the last that starts at or below
 * the address. If the elements are out of order, the search still ends, with a result up to @n.
 */
#define op_partition_point(i, n, is_before)                                           \
	({                                                                            \
		size_t search_low = 0, search_high = (n);                             \
		while (search_low < search_high) {                                    \
			const size_t i = search_low + (search_high - search_low) / 2; \
			if (is_before)                                                \
				search_low = (i) + 1;                                 \
			else                                                          \
				search_high = (i);                                    \
		}                                                                     \
		search_low;                                                           \
	})

#endif
