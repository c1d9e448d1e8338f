// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/query/definitions.h"

#include <inttypes.h>

#include "libop/base/search.h"
#include "libop/base/text.h"

struct numbered {
	uint32_t image, unused;
	uint64_t number;
	uint32_t index;
};

static size_t common_tail(const char *a, size_t a_size, const char *b, size_t b_size)
{
	size_t n = 0;

	while (n < a_size && n < b_size && a[a_size - 1 - n] == b[b_size - 1 - n])
		n++;
	return n;
}

/* A slash sorts next to the start of a path, which also ends a component. */
static int rank_before(const char *path, size_t end)
{
	return !end ? 0 : path[end - 1] == '/' ? 1 : 2 + (unsigned char)path[end - 1];
}

int op_compare_tails(const char *a, const char *b)
{
	if (a == b)
		return 0;

	size_t a_size = strlen(a), b_size = strlen(b), n = common_tail(a, a_size, b, b_size);

	return op_cmp(rank_before(a, a_size - n), rank_before(b, b_size - n));
}

const char *op_distinct_tail(const char *path, const char *other)
{
	size_t size = strlen(path), other_size = strlen(other);
	size_t n = common_tail(path, size, other, other_size), start = size - n;

	/* The component before a common slash differs, and so does one that is only partly common. */
	if (start && path[start - 1] == '/' && n == other_size)
		start--;
	while (start && path[start - 1] != '/')
		start--;
	return path + start;
}

static bool have_one_name(const struct op_definition *a, const struct op_definition *b)
{
	return a->language == b->language && a->name == b->name;
}

OP_DEFINE_ORDER(compare_definitions, struct op_definition,
		strcmp(a->language, b->language)	   ?:
			strcmp(a->name, b->name)	   ?:
			op_compare_tails(a->file, b->file) ?:
			op_cmp(b->image, a->image)	   ?:
							     op_cmp(a->line, b->line))

OP_DEFINE_ORDER(compare_lines, struct op_definition,
		op_cmp(a->line, b->line) ?: op_cmp(b->image, a->image))

/* The file that stands for a package says nothing without its directory. */
static const char *shortest_tail(const char *path)
{
	const char *name = op_basename(path);

	if (op_starts_with(name, "__init__.") || op_starts_with(name, "__main__.") ||
	    op_starts_with(name, "index."))
		return op_distinct_tail(path, name);
	return name;
}

/*
 * Joins the definitions from @first to @end, which have one name and one file. A line that differs
 * between runs comes from an edit. Within a run it means another function, such as a second lambda.
 */
static op_must_check struct op_error *join(struct op_definitions *definitions, size_t first,
					   size_t end, struct op_strings *strings)
{
	struct op_definition *v = definitions->all.v;
	const char *tail = shortest_tail(v[first].file);
	bool by_line = false;

	if (first && have_one_name(&v[first - 1], &v[first]))
		tail = op_min(tail, op_distinct_tail(v[first].file, v[first - 1].file));
	if (end < definitions->all.n && have_one_name(&v[end], &v[first]))
		tail = op_min(tail, op_distinct_tail(v[first].file, v[end].file));
	for (size_t i = first + 1; i < end; i++)
		by_line |= v[i].image == v[i - 1].image && v[i].line != v[i - 1].line;
	if (by_line)
		qsort(v + first, end - first, sizeof(*v), compare_lines);
	tail = *tail ? tail : v[first].language;
	for (size_t i = first; i < end; i++) {
		if (i > first && (!by_line || v[i].line == v[i - 1].line)) {
			v[i].first = v[i - 1].first;
			continue;
		}

		op_auto_free char *place =
			by_line ? op_format("%s:%" PRIu32, tail, v[i].line) : strdup(tail);

		v[i].first = (uint32_t)i;
		v[i].needs_line = by_line;
		v[i].place = place ? op_strings_add(strings, place) : NULL;
		OP_TRY_ALLOC(v[i].place);
	}
	return NULL;
}

static op_must_check struct op_error *list(struct op_definitions *definitions,
					   const struct op_profile *profile)
{
	op_vec_each(image, &profile->images) {
		if (image->ident.kind != OP_IMAGE_RUNTIME)
			continue;
		op_vec_each(function, &image->functions) {
			struct op_definition definition = {
				.language = image->ident.path,
				.name = function->name,
				.file = function->file,
				.start = function->start,
				.image = (uint32_t)(image - profile->images.v),
				.line = function->line,
			};

			if (function->name)
				OP_TRY(op_vec_push(&definitions->all, definition));
		}
	}
	return NULL;
}

static struct numbered key_of(uint32_t image, uint64_t offset)
{
	return (struct numbered){ .image = image, .number = offset >> OP_LINE_BITS };
}

struct op_error *op_definitions_init(struct op_definitions *definitions, struct op_profile *profile)
{
	definitions->by_start = OP_TABLE_INIT(struct numbered, offsetof(struct numbered, index));
	OP_TRY(list(definitions, profile));
	op_vec_sort(&definitions->all, compare_definitions);

	const struct op_definition *v = definitions->all.v;

	for (size_t first = 0, end = 0; first < definitions->all.n; first = end) {
		while (end < definitions->all.n && have_one_name(&v[end], &v[first]) &&
		       v[end].file == v[first].file)
			end++;
		OP_TRY(join(definitions, first, end, &profile->strings));
	}
	op_vec_each(definition, &definitions->all) {
		struct numbered key = key_of(definition->image, definition->start);
		struct numbered *entry = op_table_put(&definitions->by_start, &key, NULL);

		OP_TRY_ALLOC(entry);
		entry->index = definition->first;
	}
	return NULL;
}

void op_definitions_deinit(struct op_definitions *definitions)
{
	op_vec_deinit(&definitions->all);
	op_table_deinit(&definitions->by_start);
}

const struct op_definition *op_definition_at(const struct op_definitions *definitions,
					     uint32_t image, uint64_t offset)
{
	struct numbered key = key_of(image, offset);
	uint32_t found = op_table_find(&definitions->by_start, &key);

	if (found == OP_NONE)
		return NULL;

	const struct numbered *entry = op_table_at(&definitions->by_start, found);

	return &definitions->all.v[entry->index];
}
