/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The functions that some SPECs stand for, and the points at which they are entered and left. */
#ifndef OP_PROBE_SET_H
#define OP_PROBE_SET_H

#include "libop/base/strings.h"
#include "libop/base/table.h"
#include "libop/probe/loader.h"

struct op_probe_function {
	const char *name; /* mangled, as the user chose among its aliases, with any offset */
	const char *symbol; /* in the kernel: without the offset */
	struct op_probe_file *file; /* NULL for the kernel */
	uint64_t address; /* link-time; in the kernel, the offset within @symbol */
	/* Ascending numbers of points. With none, calls are only counted. */
	OP_VEC(uint32_t) exits;
	bool timed;
	bool loops; /* its entry is also reached from within, which is no call */
	bool is_go;
	bool by_glob; /* it is left out if it cannot be probed, where a name would be refused */
	const char *untimed; /* why it cannot be timed, or NULL */
	const char *refused; /* why it cannot be probed, or NULL */
};

struct op_probe_point {
	struct op_probe_file *file; /* NULL for the kernel */
	uint64_t offset; /* in the file; for the kernel, any number of its own */
	uint32_t function; /* which it enters, or OP_NONE; in the kernel, also which it leaves */
	uint32_t blame; /* a function that needs it */
	uint8_t length; /* of the instruction */
	bool is_entry, is_exit;
};

/* All zero is empty. */
struct op_probe_set {
	struct op_loader loader;
	struct op_strings strings;
	OP_VEC(struct op_probe_function) functions;
	struct op_table points;
};

struct op_probe_wishes {
	char *const *specs;
	size_t n_specs;
	struct op_probe_scope scope;
	bool count_only;
};

/* @set must be all zero, and needs op_probe_set_deinit() after a failure too. */
op_must_check struct op_error *op_probe_set_resolve(struct op_probe_set *set,
						    const struct op_probe_wishes *wishes);
void op_probe_set_deinit(struct op_probe_set *set);

static inline struct op_probe_point *op_probe_point_at(const struct op_probe_set *set,
						       uint32_t number)
{
	return op_table_at(&set->points, number);
}

/* Whether the point is still needed, after any refusals. */
static inline bool op_probe_point_is_live(const struct op_probe_set *set,
					  const struct op_probe_point *point)
{
	return point->file || !set->functions.v[point->function].refused;
}

uint32_t op_probe_set_kernel_points(const struct op_probe_set *set);
/* Fails if there are more points than either source takes. */
op_must_check struct op_error *op_probe_set_check(const struct op_probe_set *set);
/* That @function cannot be probed. */
op_must_check struct op_error *op_probe_refusal(const struct op_probe_function *function,
						const char *why);
/**
 * op_probe_set_refuse() - take note that the kernel has refused a point with an errno
 *
 * Return: NULL if its function is now left out, and the rest can go on.
 */
op_must_check struct op_error *op_probe_set_refuse(struct op_probe_set *set, uint32_t point,
						   int code);
/* Says what is left out, and what is counted but not timed. */
void op_probe_set_warn(const struct op_probe_set *set, const struct op_notices *notices);

#endif
