/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The functions that probe specifications match, and the points at their entries and exits. */
#ifndef OP_PROBE_SET_H
#define OP_PROBE_SET_H

#include "libop/arch/insn.h"
#include "libop/base/strings.h"
#include "libop/base/table.h"
#include "libop/probe/loader.h"

struct op_probe_function {
	const char *name; /* the mangled alias that the user chose, with any offset */
	const char *symbol; /* the name without the offset, by which the kernel is probed */
	struct op_probe_file *file; /* NULL for the kernel */
	uint64_t address; /* link-time; in the kernel, the offset within @symbol */
	/* The indexes of its exit points, ascending. Without any, calls are only counted. */
	OP_VEC(uint32_t) exits;
	bool timed;
	bool loops; /* it jumps to its own entry, so a hit there is not always a call */
	bool is_go;
	bool by_glob; /* only globs match it, so it is no error if it cannot be probed */
	const char *untimed; /* why it cannot be timed, or NULL */
	const char *refused; /* why it cannot be probed, or NULL */
};

struct op_probe_point {
	struct op_probe_file *file; /* NULL for the kernel */
	uint64_t offset; /* in the file; for the kernel, just a unique number */
	uint32_t function; /* the one that it enters, or OP_NONE; kernel exits have one too */
	uint32_t needed_by; /* the first function that needed it, for error messages */
	uint8_t length; /* of the instruction */
	bool is_entry, is_exit;
	struct op_last_step last_step; /* for an exit just before a return; otherwise all zero */
};

/* All zero is empty. */
struct op_probe_set {
	struct op_loader loader;
	struct op_strings strings;
	OP_VEC(struct op_probe_function) functions;
	struct op_table points;
};

struct op_probe_options {
	char *const *specs;
	size_t n_specs;
	struct op_probe_scope scope;
	bool count_only;
};

/* @set must be all zero, and needs op_probe_set_deinit() after a failure too. */
op_must_check struct op_error *op_probe_set_resolve(struct op_probe_set *set,
						    const struct op_probe_options *options);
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
/* Makes the error that says that @function cannot be probed. */
op_must_check struct op_error *op_probe_refusal(const struct op_probe_function *function,
						const char *why);
/**
 * op_probe_set_refuse() - record that the kernel has refused @point with the errno @code
 *
 * Return: NULL if its function is now left out and the other probes can go on, or else an error.
 */
op_must_check struct op_error *op_probe_set_refuse(struct op_probe_set *set, uint32_t point,
						   int code);
/* Says what is left out, and what is counted but not timed. */
void op_probe_set_warn(const struct op_probe_set *set, const struct op_notices *notices);

#endif
