// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/probe/set.h"

#include "libop/base/text.h"
#include "libop/probe/spec.h"
#include "module/uapi.h"

void op_probe_set_deinit(struct op_probe_set *set)
{
	op_vec_each(function, &set->functions)
		op_vec_deinit(&function->exits);
	op_vec_deinit(&set->functions);
	op_table_deinit(&set->points);
	op_strings_deinit(&set->strings);
	op_loader_deinit(&set->loader);
}

uint32_t op_probe_set_kernel_points(const struct op_probe_set *set)
{
	uint32_t n = 0;

	for (uint32_t i = 0; i < set->points.n; i++)
		n += !op_probe_point_at(set, i)->file;
	return n;
}

struct op_error *op_probe_set_check(const struct op_probe_set *set)
{
	size_t n_kernel = op_probe_set_kernel_points(set);
	bool in_kernel = n_kernel > OP_BUNDLE_MAX_KERNEL;

	if (!in_kernel && set->points.n - n_kernel <= OP_BUNDLE_MAX_OFFSETS)
		return NULL;
	return op_error_new(E2BIG, "narrow the globs, or use --probe-count",
			    "the probes need %zu points in %s, and %d is the most",
			    in_kernel ? n_kernel : set->points.n - n_kernel,
			    in_kernel ? "the kernel" : "programs",
			    in_kernel ? OP_BUNDLE_MAX_KERNEL : OP_BUNDLE_MAX_OFFSETS);
}

static char *function_text(const struct op_probe_function *function)
{
	op_auto_free char *name = op_probe_demangle(function->name);

	return op_format("%s:%s", function->file ? function->file->path : "kernel",
			 name ?: function->name);
}

struct op_error *op_probe_refusal(const struct op_probe_function *function, const char *why)
{
	op_auto_free char *text = function_text(function);

	return op_error_new(EINVAL,
			    strstr(function->name, "+0x") ?
				    "choose another instruction; 'objdump -d' shows them" :
				    "probe a function that it calls, or one that calls it",
			    "cannot probe %s: %s", text ?: function->name, why);
}

static const char *kernel_reason(int code, const struct op_probe_function *function)
{
	if (code == EILSEQ)
		return "that is not the start of an instruction";
	if (!function->file && (code == EINVAL || code == EBUSY))
		return "the kernel does not allow it";
	if (!function->file && code == ENOENT)
		return "the kernel no longer has it";
	return NULL;
}

struct op_error *op_probe_set_refuse(struct op_probe_set *set, uint32_t point, int code)
{
	struct op_probe_function *function =
		&set->functions.v[op_probe_point_at(set, point)->needed_by];

	function->refused = kernel_reason(code, function);
	if (function->refused && function->by_glob)
		op_vec_each(other, &set->functions)
			if (!other->refused)
				return NULL;
	return op_probe_refusal(function, function->refused ?: strerror(code));
}

static void warn_of(const struct op_probe_set *set, bool refused, const struct op_notices *notices)
{
	const struct op_probe_function *first = NULL;
	size_t n = 0;
	char others[64] = "";

	op_vec_each(function, &set->functions) {
		if (refused ? !function->refused : function->refused || !function->untimed)
			continue;
		first = first ?: function;
		n++;
	}
	if (!first)
		return;

	op_auto_free char *text = function_text(first);

	if (n > 1)
		snprintf(others, sizeof(others), " (likewise %zu more)", n - 1);
	op_warnf(notices, EINVAL, n > 1 ? "'ophelp --probes=SPEC' lists them" : NULL,
		 "%s is %s: %s%s", text ?: first->name,
		 refused ? "left out" : "counted but not timed",
		 refused ? first->refused : first->untimed, others);
}

void op_probe_set_warn(const struct op_probe_set *set, const struct op_notices *notices)
{
	warn_of(set, true, notices);
	warn_of(set, false, notices);
}
