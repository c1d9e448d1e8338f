// SPDX-License-Identifier: GPL-2.0-or-later
/* opannotate --source: a page for each file. */
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

#include "libop/base/file.h"
#include "libop/base/search.h"
#include "libop/base/text.h"
#include "utils/opannotate/annotate.h"

#define HOT_PERCENT 5

/*
 * What to show on a source line: the samples of one address (@values), or the totals of a function
 * that starts there (@function).
 */
struct line_note {
	uint32_t line;
	uint32_t order; /* keeps the sort stable */
	const uint64_t *values;
	const struct op_row *function;
};

struct annotated_file {
	const char *name;
	struct op_result_image *image;
	uint64_t *total; /* NULL if no line of it was sampled */
	OP_VEC(struct line_note) notes;
};

struct annotated_files {
	struct op_annotation *a;
	struct op_strings names;
	struct op_table table;
};

static void files_deinit(struct annotated_files *f)
{
	for (uint32_t i = 0; i < f->table.n; i++)
		free(((struct annotated_file *)op_table_at(&f->table, i))->notes.v);
	op_table_deinit(&f->table);
	op_strings_deinit(&f->names);
}

static op_must_check struct op_error *add_values(struct op_annotation *a, uint64_t **sum,
						 const uint64_t *values)
{
	*sum = *sum ?: op_rows_alloc(&a->rows, a->style.n_columns, sizeof(uint64_t));
	OP_TRY_ALLOC(*sum);
	for (size_t i = 0; i < a->style.n_columns; i++)
		(*sum)[i] += values[i];
	return NULL;
}

static op_must_check struct op_error *add_note(struct annotated_files *f, const struct op_row *row,
					       const struct op_source_frame *at,
					       const uint64_t *values)
{
	const char *name = op_strings_add(&f->names, at->file);
	struct annotated_file *file = name ? op_table_put(&f->table, &name, NULL) : NULL;

	OP_TRY_ALLOC(file);
	file->image = file->image ?: row->symbol->image;
	if (values)
		OP_TRY(add_values(f->a, &file->total, values));
	return op_vec_push(&file->notes, (struct line_note){ .line = at->line,
							     .order = (uint32_t)file->notes.n,
							     .values = values,
							     .function = values ? NULL : row });
}

static op_must_check struct op_error *add_row(struct annotated_files *f, const struct op_row *row)
{
	struct op_binary *binary;
	struct op_source_frame at;
	struct op_error *err = op_code_lines(f->a->code, row->symbol->image, &binary);
	size_t n_with_line = 0;

	if (err) {
		op_annotation_leave_out(f->a, row, err);
		return NULL;
	}
	if (op_binary_line(binary, row->symbol->start, &at) && at.file)
		OP_TRY(add_note(f, row, &at, NULL));
	for (size_t i = 0; i < row->n_addresses; i++) {
		if (op_binary_line(binary, row->addresses[i].offset, &at) && at.file) {
			OP_TRY(add_note(f, row, &at, row->addresses[i].self));
			n_with_line++;
		}
	}
	if (!n_with_line && op_percent(row->self[0], f->a->style.totals[0]) >= 1)
		op_annotation_leave_out(f->a, row,
					op_error_new(ENODATA,
						     "build all of it with -g, or use --assembly",
						     "%s has no source lines for %s",
						     row->image->name, row->symbol->name));
	return NULL;
}

static op_must_check struct op_error *add_runtime_row(struct annotated_files *f,
						      const struct op_row *row)
{
	struct op_source_frame at = { .file = row->symbol->file, .line = row->symbol->line };

	if (!at.file)
		return NULL;
	OP_TRY(add_note(f, row, &at, NULL));
	for (size_t i = 0; i < row->n_addresses; i++) {
		at.line = (uint32_t)row->addresses[i].offset;
		OP_TRY(add_note(f, row, &at, row->addresses[i].self));
	}
	return NULL;
}

static bool matches_any(const struct op_words *globs, const char *name)
{
	op_vec_each(glob, globs)
		if (!fnmatch(*glob, name, 0) || !fnmatch(*glob, op_basename(name), 0))
			return true;
	return false;
}

static bool is_shown(const struct op_annotation *a, const struct annotated_file *file)
{
	return file->total && op_annotation_shows(a, file->total) &&
	       (!a->include_files.n || matches_any(&a->include_files, file->name)) &&
	       !matches_any(&a->exclude_files, file->name);
}

OP_DEFINE_ORDER(compare_files, struct annotated_file,
		op_cmp(b->total ? b->total[0] : 0, a->total ? a->total[0] : 0) ?:
			strcmp(a->name, b->name))

OP_DEFINE_ORDER(compare_notes, struct line_note,
		op_cmp(a->line, b->line) ?: op_cmp(a->order, b->order))

static void put_file_comment(struct op_buffer *b, const struct op_annotation *a,
			     const struct annotated_file *file)
{
	op_put_between(b, "/* \n * Total samples for file : \"", file->name, "\"\n * \n * ");
	op_put_counts(b, &a->style, file->total);
	op_put_text(b, "\n */\n\n");
}

/* Appends one comment for all the functions that start on a line, as a template's instances do. */
static op_must_check struct op_error *put_functions(struct op_annotation *a,
						    const struct line_note *first,
						    const struct line_note *end,
						    struct op_buffer *b)
{
	uint64_t *total = NULL;

	op_put_text(b, " /* ");
	for (const struct line_note *note = first; note < end; note++) {
		if (!note->function)
			continue;
		op_put_between(b, "", note->function->symbol->name, " ");
		op_put_counts(b, &a->style, note->function->self);
		op_put_text(b, ", ");
		OP_TRY(add_values(a, &total, note->function->self));
	}
	op_put_text(b, "total: ");
	op_put_counts(b, &a->style, total);
	op_put_text(b, " */");
	return NULL;
}

/* Ends a line of the page with the notes for @line, and advances *@next past them. */
static op_must_check struct op_error *end_line(struct op_annotation *a,
					       const struct annotated_file *file, size_t *next,
					       size_t line, struct op_page *page)
{
	const struct line_note *first = file->notes.v + *next;
	const struct op_row *function = NULL;
	size_t n_functions = 0;
	uint64_t *sum = NULL;

	for (; *next < file->notes.n && file->notes.v[*next].line <= line; ++*next) {
		const struct line_note *note = &file->notes.v[*next];

		if (note->function) {
			function = note->function;
			n_functions++;
		} else if (note->line) {
			OP_TRY(add_values(a, &sum, note->values));
		}
	}
	if (n_functions > 1)
		OP_TRY(put_functions(a, first, file->notes.v + *next, &page->text));
	else if (function)
		op_put_total(&page->text, &a->style, function->symbol->name, function->self);
	return op_page_end_line(page, sum, false);
}

static op_must_check struct op_error *add_lines(struct op_annotation *a,
						const struct annotated_file *file,
						const struct op_source_text *source,
						struct op_page *page)
{
	size_t next = 0;

	for (size_t i = 0; i < source->lines.n; i++) {
		op_put_source_line(&page->text, source->lines.v[i]);
		OP_TRY(end_line(a, file, &next, i + 1, page));
	}
	while (next < file->notes.n) {
		op_put_format(&page->text, "/* line %u, which this copy of the file lacks */",
			      file->notes.v[next].line);
		OP_TRY(end_line(a, file, &next, file->notes.v[next].line, page));
	}
	return NULL;
}

/* For a source file that cannot be found, only the totals of its functions can be shown. */
static op_must_check struct op_error *
add_totals(struct op_annotation *a, const struct annotated_file *file, struct op_page *page)
{
	op_vec_each(note, &file->notes) {
		if (note->function) {
			op_put_total(&page->text, &a->style, note->function->symbol->name,
				     note->function->self);
			OP_TRY(op_page_end_line(page, NULL, true));
		}
	}
	return NULL;
}

/*
 * Chooses a path that stays under the output directory, whatever name the debug information has for
 * the file, and refuses to overwrite the source itself.
 */
static op_must_check struct op_error *output_path(const struct op_annotation *a,
						  const struct annotated_file *file,
						  const struct op_source_text *source, char **out)
{
	op_auto_free char *real = realpath(source->path, NULL);
	bool by_name = source->fetched && *file->name == '/' && !strstr(file->name, "/../");
	struct stat from;

	if (!real || stat(real, &from) < 0)
		return op_error_os(errno, NULL, "cannot read %s", source->path);
	*out = op_format("%s%s", a->output_dir, by_name ? file->name : real);
	OP_TRY_ALLOC(*out);
	if (op_is_same_file(*out, &from))
		return op_error_new(EEXIST, "name another --output-dir",
				    "%s is the source file itself", *out);
	return NULL;
}

/* Writes a file for --output-dir. The comments go last, so that lines keep their numbers. */
static op_must_check struct op_error *save_file(struct op_annotation *a,
						const struct annotated_file *file,
						const struct op_source_text *source)
{
	op_auto_page struct op_page page = { 0 };
	op_auto_buffer struct op_buffer b = { 0 };
	op_auto_free char *path = NULL;

	OP_TRY(output_path(a, file, source, &path));
	OP_TRY(add_lines(a, file, source, &page));
	op_put_page(&b, &page, &a->style);
	put_file_comment(&b, a, file);
	op_put_format(&b, "\n%s", op_buffer_text(&a->preamble));
	OP_TRY(op_buffer_error(&b));
	OP_TRY(op_make_parent(path));
	a->n_pages++;
	return op_replace_file(AT_FDCWD, path, b.data, b.size, 0666);
}

static op_must_check struct op_error *show_file(struct op_annotation *a,
						struct annotated_file *file)
{
	op_auto_page struct op_page page = { .n_head = 1, .numbered = true };
	const struct op_source_text *source;

	op_vec_sort(&file->notes, compare_notes);
	/* Plain --hot would otherwise pass over a hot script in silence. */
	if (a->assembly)
		a->sources.optional = op_percent(file->total[0], a->style.totals[0]) < HOT_PERCENT;
	OP_TRY(op_sources_get(&a->sources, file->image, file->name, &source));
	if (a->output_dir)
		return source->path ? save_file(a, file, source) : NULL;
	if (a->hot && !source->path)
		return NULL;
	put_file_comment(&page.text, a, file);
	OP_TRY(op_page_end_line(&page, NULL, true));
	OP_TRY(source->path ? add_lines(a, file, source, &page) : add_totals(a, file, &page));
	return op_annotation_add(a, &page);
}

struct op_error *op_annotate_source(struct op_annotation *a)
{
	op_cleanup(files_deinit) struct annotated_files f = {
		.a = a,
		.table = OP_TABLE_INIT(struct annotated_file, sizeof(const char *)),
	};

	op_vec_each(row, &a->rows) {
		op_progress(a->args.query.notices, "finding lines", (size_t)(row - a->rows.v),
			    a->rows.n);
		if ((*row)->symbol->flags & OP_SYMBOL_RUNTIME)
			OP_TRY(add_runtime_row(&f, *row));
		else if (!a->assembly)
			OP_TRY(add_row(&f, *row));
	}
	op_progress(a->args.query.notices, NULL, 0, 0);

	struct annotated_file *files = f.table.entries;

	if (!files)
		return NULL;
	qsort(files, f.table.n, sizeof(*files), compare_files);
	for (uint32_t i = 0; i < f.table.n; i++)
		if (is_shown(a, &files[i]))
			OP_TRY(show_file(a, &files[i]));
	if (!a->n_pages && a->sources.n_missing)
		return op_error_new(ENOENT, "give --search-dirs, or use --assembly",
				    "none of the source files can be read");
	return NULL;
}
