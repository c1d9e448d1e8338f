// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/probe/kernel.h"

#include "libop/arch/insn.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/probe/match.h"
#include "libop/probe/tracefs.h"

enum {
	LIST_MAX = 256 << 20
};

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct op_probe_symbol *)a)->name,
		      ((const struct op_probe_symbol *)b)->name);
}

/* Lines are "ADDRESS TYPE NAME [MODULE]" if @typed, else "NAME [MODULE]". */
static op_must_check struct op_error *read_names(int dir, const char *path, bool typed,
						 struct op_buffer *text, op_probe_symbols *into)
{
	OP_TRY(op_read_file(dir, path, LIST_MAX, text));
	for (char *rest = text->data; rest;) {
		char *line = strsep(&rest, "\n");
		const char *type = typed && strsep(&line, " ") ? strsep(&line, " ") : "t";
		const char *name = strsep(&line, " \t");

		/* The padding before a function has a symbol too, and the driver cannot probe itself. */
		if (name && *name && strpbrk(type, "tTwW") && !op_starts_with(name, "__pfx_") &&
		    strcmp(line ?: "", "[oprofile]") != 0)
			OP_TRY(op_vec_push(into, (struct op_probe_symbol){ .name = name }));
	}
	op_vec_sort(into, by_name);
	return NULL;
}

/* Only root may read this list. Without it, the kernel says no when it is asked. */
static void read_traceable(struct op_kernel_names *names)
{
	op_auto_close int dir = -1;

	if (!names->traceable.n && !op_failed(op_tracefs_open(&dir)) &&
	    op_failed(read_names(dir, "available_filter_functions", false, &names->traceable_text,
				 &names->traceable)))
		names->traceable.n = 0;
}

void op_kernel_names_deinit(struct op_kernel_names *names)
{
	op_buffer_deinit(&names->text);
	op_buffer_deinit(&names->traceable_text);
	op_vec_deinit(&names->all);
	op_vec_deinit(&names->traceable);
}

/* The first name that is not before @name. */
static size_t position(const op_probe_symbols *list, const char *name)
{
	size_t low = 0, high = list->n;

	while (low < high) {
		if (strcmp(list->v[(low + high) / 2].name, name) < 0)
			low = (low + high) / 2 + 1;
		else
			high = (low + high) / 2;
	}
	return low;
}

static bool is_at(const op_probe_symbols *list, size_t at, const char *name)
{
	return at < list->n && !strcmp(list->v[at].name, name);
}

/* The names are sorted, so only those that start as @pattern does need a look. */
static op_must_check struct op_error *match(const op_probe_symbols *all, const char *pattern,
					    op_probe_symbols *into, bool *is_glob)
{
	op_auto_free char *start = strndup(pattern, strcspn(pattern, "*?[\\"));

	if (!start)
		return op_error_nomem();

	size_t first = position(all, start), end = first;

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

	if (!call)
		return op_error_nomem();
	if (!names->all.n)
		OP_TRY(read_names(AT_FDCWD, "/proc/kallsyms", true, &names->text, &names->all));
	OP_TRY(match(&names->all, pattern, into, is_glob));
	if (!into->n)
		OP_TRY(match(&names->all, call, into, is_glob));
	if (*is_glob)
		read_traceable(names);
	return NULL;
}

const char *op_kernel_names_objection(const struct op_kernel_names *names, const char *name,
				      bool by_glob)
{
	if (is_at(&names->all, position(&names->all, name) + 1, name))
		return "several functions have that name";
	/* That list has one name for each function, and a system call has several. */
	if (by_glob && names->traceable.n && !op_starts_with(name, op_system_call_prefix()) &&
	    !is_at(&names->traceable, position(&names->traceable, name), name))
		return "the kernel does not allow it";
	return NULL;
}
