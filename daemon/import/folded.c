// SPDX-License-Identifier: GPL-2.0-or-later
/* Folded stacks: lines of "outermost;...;leaf COUNT". */
#include <inttypes.h>

#include "daemon/import/formats.h"
#include "daemon/import/named.h"
#include "libop/base/text.h"

#define KERNEL_MARK "_[k]"

struct text {
	const char *at;
	size_t n;
};

struct folded_reader {
	struct op_named_stacks named;
	struct op_named_frame user, kernel; /* without a name */
	uint64_t line, stacks;
	uint64_t with_two_counts, rounded;
};

static void reader_deinit(struct folded_reader *r)
{
	op_named_deinit(&r->named);
}

static bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

static struct text trimmed(struct text text)
{
	while (text.n && is_blank(text.at[text.n - 1]))
		text.n--;
	for (; text.n && is_blank(*text.at); text.n--)
		text.at++;
	return text;
}

static bool skip_prefix(struct text *text, const char *prefix)
{
	size_t n = strlen(prefix);

	if (text->n < n || memcmp(text->at, prefix, n) != 0)
		return false;
	*text = (struct text){ text->at + n, text->n - n };
	return true;
}

/* A line may end in LF, CRLF or CR. */
static struct text take_line(struct text *rest)
{
	struct text line = { rest->at, 0 };

	while (line.n < rest->n && line.at[line.n] != '\n' && line.at[line.n] != '\r')
		line.n++;
	*rest = (struct text){ rest->at + line.n, rest->n - line.n };
	skip_prefix(rest, "\r");
	skip_prefix(rest, "\n");
	return line;
}

/* Cuts the last word off @line if it is a number. Too large a one becomes UINT64_MAX. */
static bool take_count(struct text *line, uint64_t *count, bool *rounded)
{
	size_t start = line->n, i;

	while (start && !is_blank(line->at[start - 1]))
		start--;
	*count = 0;
	*rounded = false;
	for (i = start; i < line->n && line->at[i] >= '0' && line->at[i] <= '9'; i++)
		*count = *count >> 59 ? UINT64_MAX : *count * 10 + (uint64_t)(line->at[i] - '0');
	if (i == start || (i < line->n && line->at[i] != '.'))
		return false;
	for (size_t first = ++i; i < line->n; i++) {
		if (line->at[i] < '0' || line->at[i] > '9')
			return false;
		*rounded |= line->at[i] != '0';
		*count += i == first && line->at[i] >= '5' && *count < UINT64_MAX;
	}
	*line = trimmed((struct text){ line->at, start });
	return true;
}

static op_must_check struct op_error *add_frame(struct folded_reader *r, struct text name)
{
	size_t mark = strlen(KERNEL_MARK);
	bool in_kernel = name.n > mark && !memcmp(name.at + name.n - mark, KERNEL_MARK, mark);
	struct op_named_frame frame = in_kernel ? r->kernel : r->user;

	if (!name.n)
		return NULL;
	OP_TRY(op_named_text(&r->named, name.at, name.n - (in_kernel ? mark : 0), &frame.name));
	return op_vec_push(&r->named.stack, frame);
}

static op_must_check struct op_error *refuse_line(const struct folded_reader *r, bool is_last)
{
	if (is_last && r->stacks)
		return op_import_damaged("it is cut short in line %" PRIu64, r->line);
	return op_error_new(
		EBADMSG,
		r->stacks ? "correct that line, or remove it" :
			    "give a perf.data, a pprof file, or lines such as 'main;work 12'",
		"%sline %" PRIu64 " does not end in a count",
		r->stacks ? "" : "it is text, but no folded stacks: ", r->line);
}

static op_must_check struct op_error *read_line(struct folded_reader *r, struct text line,
						bool is_unended)
{
	bool is_indented = line.n && is_blank(*line.at), rounded;
	uint64_t count, other;

	/* Files that were joined have a mark at each seam. */
	skip_prefix(&line, OP_BYTE_ORDER_MARK);
	line = trimmed(line);
	if (!line.n || (*line.at == '#' && (line.n == 1 || is_blank(line.at[1]))))
		return NULL;
	/* A blank and a count are a sample without frames. */
	if (memchr(line.at, '\0', line.n) || !take_count(&line, &count, &rounded) ||
	    (!line.n && !is_indented))
		return refuse_line(r, is_unended);
	r->stacks++;
	r->rounded += rounded;

	struct text less = line;

	r->with_two_counts += take_count(&less, &other, &rounded) && less.n;
	r->named.stack.n = 0;
	for (const char *at = line.at, *end = at + line.n; at < end;) {
		const char *stop = memchr(at, ';', (size_t)(end - at)) ?: end;

		OP_TRY(add_frame(r, trimmed((struct text){ at, (size_t)(stop - at) })));
		at = stop + (stop < end);
	}
	return op_named_add(&r->named, OP_IMPORTED_NAME, OP_IMPORTED_NAME,
			    &(struct op_named_value){ .count = count, .weight = count });
}

struct op_error *op_import_folded(struct op_import_writer *w, struct op_reader file)
{
	op_cleanup(reader_deinit) struct folded_reader r = {
		.user = { .kind = OP_IMAGE_FILE, .image = OP_IMPORTED_NAME, .build_id = "" },
		.kernel = { .kind = OP_IMAGE_KERNEL, .image = "vmlinux", .build_id = "" },
	};
	struct text rest = { (const char *)file.data, file.size };

	op_named_init(&r.named, w, file);
	w->origin.source = OP_SOURCE_FOLDED;
	w->events[w->n_events++] = (struct op_event){ .kind = OP_EVENT_SOFTWARE,
						      .name = "SAMPLES",
						      .description = "the counts of folded stacks",
						      .count = 1,
						      .period = 1,
						      .kernel = true,
						      .user = true };
	OP_TRY(op_named_begin(&r.named, w->written_at));
	while (rest.n) {
		struct text line = take_line(&rest);

		r.line++;
		OP_TRY(read_line(&r, line, line.at + line.n == rest.at));
	}
	if (r.stacks > 1 && r.with_two_counts == r.stacks)
		return op_error_new(EBADMSG, "import its two sides, and compare those",
				    "each of its lines has two counts, as in a comparison");
	OP_TRY(op_named_end(&r.named, 0));
	if (r.rounded)
		op_warnf(w->request->search.notices, ERANGE,
			 "to keep the fractions, multiply all counts by 1000",
			 "the counts of %" PRIu64 " of the %" PRIu64 " stacks in %s were rounded",
			 r.rounded, r.stacks, w->request->path);
	return NULL;
}
