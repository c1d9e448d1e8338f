// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Where it is in doubt which functions belong together, they are all compared as one. That can hide
 * a change among them, but never reports one that did not happen.
 */
#include "libop/query/matching.h"

#include <ctype.h>

#include "libop/base/search.h"
#include "libop/base/text.h"
#include "libop/query/definitions.h"

/* The strings are in one pool for both sides. */
struct candidate {
	struct op_symbol *symbol;
	struct op_result *side;
	const char *image, *name, *file;
	uint32_t line;
	bool is_old;
};

/* The candidates of one side that have one name and one file, by line. */
struct file_run {
	struct candidate *first, *end;
	const char *tail; /* tells it from the side's other files */
	bool is_paired;
};

struct matcher {
	struct op_strings pool;
	OP_VEC(struct candidate) all;
	OP_VEC(struct file_run) runs;
};

static void matcher_deinit(struct matcher *m)
{
	op_strings_deinit(&m->pool);
	op_vec_deinit(&m->all);
	op_vec_deinit(&m->runs);
}

/* V8 starts a name with the event that made its code, and a mark for the tier. */
static const char *skip_tier(const char *name)
{
	static const char *const events[] = { "JS:",	 "LazyCompile:", "Function:",
					      "Script:", "Eval:",	 "InterpretedFunction:" };

	for (size_t i = 0; i < OP_ARRAY_SIZE(events); i++) {
		if (op_starts_with(name, events[i])) {
			name += strlen(events[i]);
			return name + strspn(name, "~^+*'");
		}
	}
	return name;
}

/* Returns the start of the ":LINE" or ":LINE:COLUMN" that @text ends in, or else its end. */
static const char *find_position(const char *text)
{
	const char *end = text + strlen(text), *at = end - op_ends_with(text, ")");

	for (int numbers = 0; numbers < 2; numbers++) {
		const char *digits = at;

		while (digits > text && isdigit((unsigned char)digits[-1]))
			digits--;
		if (digits == at || digits == text || digits[-1] != ':')
			break;
		end = at = digits - 1;
	}
	return end;
}

/* Returns where the path starts in the part of @text before @end, or NULL. */
static const char *find_path(const char *text, const char *end)
{
	for (const char *at = text; at < end; at++)
		if (*at == '/' && at > text && strchr(" :@(", at[-1]))
			return at;
	/* Only a line shows that a word is a relative path. */
	for (const char *at = end; *end && at > text; at--)
		if (strchr(" @(", at[-1]))
			return at;
	return *end ? end : NULL;
}

/* Reads such names as "py::f:/srv/app.py", "JS:*f /srv/app.js:3:10" and "f@lib/app.rb:3". */
static op_must_check struct op_error *add_generated(struct matcher *m, struct candidate c)
{
	const char *name = skip_tier(c.symbol->name);
	const char *end = find_position(name), *path = find_path(name, end);

	if (!path && name == c.symbol->name)
		return NULL;
	path = path ?: end;
	c.name = op_strings_add_n(&m->pool, name, (size_t)(path - name));
	c.file = op_strings_add_n(&m->pool, path, (size_t)(end - path));
	c.line = *end ? (uint32_t)strtoul(end + 1, NULL, 10) : 0;
	return c.name && c.file ? op_vec_push(&m->all, c) : op_error_nomem();
}

static op_must_check struct op_error *add_side(struct matcher *m, struct op_result *side,
					       bool is_old)
{
	op_vec_each(symbol, &side->symbols) {
		struct candidate c = { .symbol = symbol, .side = side, .is_old = is_old };

		if (!(symbol->flags & (OP_SYMBOL_RUNTIME | OP_SYMBOL_JIT)) ||
		    symbol->flags & OP_SYMBOL_UNNAMED)
			continue;
		c.image = op_strings_add(&m->pool, symbol->image->ident->path);
		OP_TRY_ALLOC(c.image);
		if (symbol->flags & OP_SYMBOL_JIT) {
			OP_TRY(add_generated(m, c));
			continue;
		}
		c.name = op_strings_add(&m->pool, symbol->name);
		c.file = op_strings_add(&m->pool, symbol->file ?: "");
		c.line = symbol->line;
		OP_TRY(c.name && c.file ? op_vec_push(&m->all, c) : op_error_nomem());
	}
	return NULL;
}

static int compare_names(const struct candidate *a, const struct candidate *b)
{
	return strcmp(a->image, b->image) ?: strcmp(a->name, b->name);
}

static int compare_files(const struct candidate *a, const struct candidate *b)
{
	return op_compare_tails(a->file, b->file) ?: op_cmp(a->is_old, b->is_old);
}

OP_DEFINE_ORDER(compare_candidates, struct candidate,
		compare_names(a, b)	    ?:
			compare_files(a, b) ?:
					      op_cmp(a->line, b->line))

/* Gives the candidates of @run one match, or with @by_line one for each line. */
static op_must_check struct op_error *set_matches(const struct file_run *run, const char *file,
						  bool by_line)
{
	for (const struct candidate *c = run->first; c < run->end; c++) {
		op_auto_free char *text = op_format("%s\n%s\n%u", c->name, file,
						    by_line ? c->line - run->first->line + 1 : 0);

		c->symbol->match = text ? op_strings_add(&c->side->profile.strings, text) : NULL;
		OP_TRY_ALLOC(c->symbol->match);
	}
	return NULL;
}

static const struct candidate *next_line(const struct file_run *run, const struct candidate *c)
{
	for (uint32_t line = c->line; c < run->end && c->line == line;)
		c++;
	return c;
}

/* Whether both have as many functions, the same distances apart. */
static bool have_same_layout(const struct file_run *a, const struct file_run *b)
{
	const struct candidate *x = a->first, *y = b->first;

	for (; x < a->end && y < b->end; x = next_line(a, x), y = next_line(b, y))
		if (x->line - a->first->line != y->line - b->first->line)
			return false;
	return x == a->end && y == b->end;
}

static bool has_tail(const struct file_run *run, const char *tail)
{
	const char *file = run->first->file;
	size_t before = strlen(file) - strlen(tail);

	return op_ends_with(file, tail) && (!before || file[before - 1] == '/');
}

static op_must_check struct op_error *try_to_pair(struct file_run *a, struct file_run *b)
{
	if (a->is_paired || a->first->is_old == b->first->is_old ||
	    (a->first->file != b->first->file && !(has_tail(a, b->tail) && has_tail(b, a->tail))))
		return NULL;

	const char *file = a->first->is_old ? b->first->file : a->first->file;
	bool by_line = have_same_layout(a, b);

	a->is_paired = b->is_paired = true;
	OP_TRY(set_matches(a, file, by_line));
	return set_matches(b, file, by_line);
}

static op_must_check struct op_error *list_runs(struct matcher *m, struct candidate *first,
						const struct candidate *end)
{
	size_t last[2] = { 0 }; /* by side: its latest run plus 1 */

	m->runs.n = 0;
	while (first < end) {
		struct file_run run = { .first = first, .tail = op_basename(first->file) };
		size_t *previous = &last[first->is_old];

		while (first < end && !compare_files(first, run.first))
			first++;
		run.end = first;
		if (*previous) {
			struct file_run *other = &m->runs.v[*previous - 1];

			run.tail = op_distinct_tail(run.first->file, other->first->file);
			other->tail = op_min(other->tail,
					     op_distinct_tail(other->first->file, run.first->file));
		}
		OP_TRY(op_vec_push(&m->runs, run));
		*previous = m->runs.n;
	}
	return NULL;
}

/* Matches the candidates that have one name, in files of one base name. */
static op_must_check struct op_error *match_group(struct matcher *m, struct candidate *first,
						  const struct candidate *end)
{
	bool left_over[2] = { 0 };

	OP_TRY(list_runs(m, first, end));
	for (int exact = 1; exact >= 0; exact--)
		for (struct file_run *run = m->runs.v; run + 1 < m->runs.v + m->runs.n; run++)
			if (!run[1].is_paired && (!exact || run->first->file == run[1].first->file))
				OP_TRY(try_to_pair(run, run + 1));
	op_vec_each(run, &m->runs)
		left_over[run->first->is_old] |= !run->is_paired;

	bool in_doubt = left_over[0] && left_over[1];

	op_vec_each(run, &m->runs)
		if (!run->is_paired)
			OP_TRY(set_matches(run,
					   in_doubt ? op_basename(first->file) : run->first->file,
					   !in_doubt));
	return NULL;
}

struct op_error *op_match_sides(struct op_result *result)
{
	op_cleanup(matcher_deinit) struct matcher m = { 0 };

	OP_TRY(add_side(&m, result, false));
	OP_TRY(add_side(&m, result->old, true));
	op_vec_sort(&m.all, compare_candidates);
	for (size_t first = 0, end = 0; first < m.all.n; first = end) {
		while (end < m.all.n && !compare_names(&m.all.v[end], &m.all.v[first]) &&
		       !strcmp(op_basename(m.all.v[end].file), op_basename(m.all.v[first].file)))
			end++;
		OP_TRY(match_group(&m, m.all.v + first, m.all.v + end));
	}
	return NULL;
}
