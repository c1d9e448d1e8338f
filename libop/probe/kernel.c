// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/probe/kernel.h"

#include "libop/arch/insn.h"
#include "libop/arch/kernel.h"
#include "libop/base/file.h"
#include "libop/base/search.h"
#include "libop/base/text.h"
#include "libop/kernel/kallsyms.h"
#include "libop/probe/match.h"
#include "libop/probe/tracefs.h"

#define LIST_MAX (256 << 20)

OP_DEFINE_ORDER(by_name, struct op_probe_symbol, strcmp(a->name, b->name))

static op_must_check struct op_error *read_functions(struct op_kernel_names *names)
{
	struct op_kallsym symbol;

	/* The names point into the text, so all of it is kept. */
	OP_TRY(op_read_file(AT_FDCWD, OP_KALLSYMS_PATH, LIST_MAX, &names->text));
	for (char *rest = names->text.data; rest;) {
		if (!op_kallsym_parse(strsep(&rest, "\n"), &symbol) || !symbol.is_code)
			continue;
		/* The driver cannot probe itself. */
		if (!op_arch_is_padding_symbol(symbol.name) &&
		    strcmp(symbol.module, "oprofile") != 0)
			OP_TRY(op_vec_push(&names->all,
					   (struct op_probe_symbol){ .name = symbol.name }));
	}
	op_vec_sort(&names->all, by_name);
	return NULL;
}

/* Reads ftrace's list of the functions that can be traced. Its lines are "NAME [MODULE]". */
static op_must_check struct op_error *read_traceable(struct op_kernel_names *names)
{
	op_auto_close int dir = -1;

	OP_TRY(op_tracefs_open(&dir));
	OP_TRY(op_read_file(dir, "available_filter_functions", LIST_MAX, &names->traceable_text));
	for (char *rest = names->traceable_text.data; rest;) {
		char *module = strsep(&rest, "\n");
		const char *name = strsep(&module, " \t");

		if (*name && strcmp(module ?: "", "[oprofile]") != 0)
			OP_TRY(op_vec_push(&names->traceable,
					   (struct op_probe_symbol){ .name = name }));
	}
	op_vec_sort(&names->traceable, by_name);
	return NULL;
}

void op_kernel_names_deinit(struct op_kernel_names *names)
{
	op_buffer_deinit(&names->text);
	op_buffer_deinit(&names->traceable_text);
	op_vec_deinit(&names->all);
	op_vec_deinit(&names->traceable);
}

/* The index of the first name that is not less than @name. */
static size_t lower_bound(const op_probe_symbols *list, const char *name)
{
	return op_partition_point(i, list->n, strcmp(list->v[i].name, name) < 0);
}

static bool is_at(const op_probe_symbols *list, size_t at, const char *name)
{
	return at < list->n && !strcmp(list->v[at].name, name);
}

/* The names are sorted, so only those with @pattern's literal prefix are tested. */
static op_must_check struct op_error *match(const op_probe_symbols *all, const char *pattern,
					    op_probe_symbols *into, bool *is_glob)
{
	op_auto_free char *start = strndup(pattern, strcspn(pattern, "*?[\\"));

	OP_TRY_ALLOC(start);

	size_t first = lower_bound(all, start), end = first;

	while (end < all->n && op_starts_with(all->v[end].name, start))
		end++;
	return op_match_functions(&(op_probe_symbols){ .v = all->v + first, .n = end - first },
				  pattern, into, is_glob);
}

struct op_error *op_kernel_names_match(struct op_kernel_names *names, const char *pattern,
				       op_probe_symbols *into, bool *is_glob)
{
	op_auto_free char *call = op_format("%s%s", op_system_call_prefix(),
					    pattern + (op_starts_with(pattern, "sys_") ? 4 : 0));

	OP_TRY_ALLOC(call);
	if (!names->all.n)
		OP_TRY(read_functions(names));
	OP_TRY(match(&names->all, pattern, into, is_glob));
	if (!into->n)
		OP_TRY(match(&names->all, call, into, is_glob));
	/* Only root may read ftrace's list. Without it, the kernel refuses the probe later. */
	if (*is_glob && !names->traceable.n && op_failed(read_traceable(names)))
		names->traceable.n = 0;
	return NULL;
}

const char *op_kernel_names_why_refused(const struct op_kernel_names *names, const char *name,
					bool by_glob)
{
	if (is_at(&names->all, lower_bound(&names->all, name) + 1, name))
		return "several functions have that name";
	/* ftrace's list has one name for each function, and a system call has several. */
	if (by_glob && names->traceable.n && !op_starts_with(name, op_system_call_prefix()) &&
	    !is_at(&names->traceable, lower_bound(&names->traceable, name), name))
		return "the kernel does not allow it";
	return NULL;
}
