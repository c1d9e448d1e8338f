// SPDX-License-Identifier: GPL-2.0-or-later
/* opgprof: writes one binary's samples and calls as a gmon.out file for GNU gprof. */

#include "libop/arch/disasm.h"
#include "libop/base/search.h"
#include "libop/query/rows.h"
#include "utils/common/output.h"
#include "utils/common/query_args.h"

enum {
	TAG_HISTOGRAM,
	TAG_ARC,
	BINS_MAX = 1 << 28
};

struct arc {
	uint64_t caller, callee;
	uint64_t value;
};

struct bin {
	uint64_t address, value;
};

struct gmon {
	struct op_query_args args;
	char *path;
	struct op_result *result;
	struct op_result_image *image;
	size_t word_size;
	const struct op_disassembler *set; /* NULL if it is unknown */
	OP_VEC(struct bin) samples;
	struct op_table arcs;
	struct op_buffer bytes;
};

static void gmon_deinit(struct gmon *g)
{
	op_buffer_deinit(&g->bytes);
	op_table_deinit(&g->arcs);
	op_vec_deinit(&g->samples);
	op_result_destroyp(&g->result);
	op_query_args_deinit(&g->args);
	free(g->path);
}

/* Chooses the only image with samples or, if all samples are from one program, its executable. */
static op_must_check struct op_error *choose_image(struct gmon *g)
{
	const struct op_result *result = g->result;
	const char *app = op_context_at(&result->profile, result->entries.v[0].context)->app;
	struct op_result_image *last = NULL, *program = NULL;
	size_t n = 0, n_programs = 0;

	op_vec_each(entry, &result->entries)
		if (op_context_at(&result->profile, entry->context)->app != app)
			app = NULL;
	op_vec_each(image, &result->images) {
		if (!image->selected)
			continue;
		last = image;
		n++;
		if (image->ident->path == app) {
			program = image;
			n_programs++;
		}
	}
	g->image = n == 1 ? last : n_programs == 1 ? program : NULL;
	if (!g->image)
		return op_error_new(EINVAL, "name one of those that 'opreport -f' lists",
				    "gprof takes one binary, and %zu have samples", n);
	if (result->columns.n > 1)
		return op_error_new(EINVAL, "choose with event:NAME",
				    "gprof takes one event, and %zu have samples",
				    result->columns.n);
	return NULL;
}

static uint64_t address_of(const struct gmon *g, uint32_t site)
{
	return op_result_vaddr(g->image, op_site_at(&g->result->profile, site)->offset);
}

OP_DEFINE_ORDER(compare_bins, struct bin, op_cmp(a->address, b->address))

static op_must_check struct op_error *gather_samples(struct gmon *g)
{
	op_auto_rows struct op_rows rows = { 0 };
	uint64_t total = 0;

	OP_TRY(op_rows_by_symbol(g->result, OP_ROWS_ADDRESSES, &rows));
	op_vec_each(row, &rows)
		total += (*row)->image == g->image ? (*row)->self[0] : 0;
	op_vec_each(at, &rows) {
		const struct op_row *row = *at;

		if (row->image != g->image || op_percent(row->self[0], total) < g->args.threshold)
			continue;
		for (size_t i = 0; i < row->n_addresses; i++)
			OP_TRY(op_vec_push(
				&g->samples,
				(struct bin){ .address = address_of(g, row->addresses[i].site),
					      .value = row->addresses[i].self[0] }));
	}
	op_vec_sort(&g->samples, compare_bins);
	return NULL;
}

static op_must_check struct op_error *add_arc(struct gmon *g, uint32_t caller, uint32_t callee,
					      uint64_t value)
{
	if (!value || caller == OP_NONE || callee == OP_NONE ||
	    op_result_site_image(g->result, caller) != g->image ||
	    op_result_site_image(g->result, callee) != g->image)
		return NULL;

	struct arc *arc = op_table_put(
		&g->arcs,
		&(struct arc){ .caller = address_of(g, caller), .callee = address_of(g, callee) },
		NULL);

	OP_TRY_ALLOC(arc);
	arc->value += value;
	return NULL;
}

static op_must_check struct op_error *gather_arcs(struct gmon *g)
{
	op_auto_vec OP_VEC(uint64_t) inclusive = { 0 };
	op_auto_vec OP_VEC(bool) wanted = { 0 };
	const struct op_result *result = g->result;

	/*
	 * OProfile's sessions store arcs. Read them from the profile, because the result's pairs
	 * leave out calls to code that has no symbol.
	 */
	OP_TRY(op_vec_resize(&wanted, result->profile.contexts.n));
	op_vec_each(entry, &result->entries)
		wanted.v[entry->context] = true;
	op_vec_each(arc, &result->profile.arcs)
		if (wanted.v[arc->context])
			OP_TRY(add_arc(g, arc->caller_site, arc->callee_site, arc->count));
	/* Our sessions store stacks. An arc's value is the total of the samples under the call. */
	OP_TRY(op_vec_resize(&inclusive, result->frames.n));
	op_vec_each(entry, &result->entries)
		if (entry->frame < inclusive.n)
			inclusive.v[entry->frame] += entry->value;
	for (size_t i = inclusive.n; i-- > 0;) {
		const struct op_frame *frame = op_frame_at(result, (uint32_t)i);

		if (frame->parent == OP_NONE)
			continue;
		inclusive.v[frame->parent] += inclusive.v[i];
		OP_TRY(add_arc(g, op_frame_at(result, frame->parent)->site, frame->site,
			       inclusive.v[i]));
	}
	return NULL;
}

/*
 * Appends one histogram record, and subtracts what it holds from the samples. Returns true if a bin
 * overflowed, so that another record is needed.
 */
static bool put_bins(struct gmon *g, uint64_t low, uint64_t n_bins, uint64_t bin_size)
{
	/* The name of the dimension in 15 bytes, then its abbreviation. */
	static const char unit[16] = "samples\0\0\0\0\0\0\0\0"
				     "1";
	struct bin *next = g->samples.v, *end = next + g->samples.n;
	bool more = false;

	op_put_uint(&g->bytes, TAG_HISTOGRAM, 1);
	op_put_uint(&g->bytes, low, g->word_size);
	op_put_uint(&g->bytes, low + n_bins * bin_size, g->word_size);
	op_put_uint(&g->bytes, n_bins, 4);
	op_put_uint(&g->bytes, 1, 4); /* the sampling rate */
	op_put_bytes(&g->bytes, unit, sizeof(unit));
	for (uint64_t i = 0; i < n_bins; i++) {
		uint64_t sum = 0;

		for (; next < end && (next->address - low) / bin_size == i; next++) {
			uint64_t part = op_min(next->value, UINT16_MAX - sum);

			sum += part;
			next->value -= part;
			more |= next->value != 0;
		}
		op_put_uint(&g->bytes, sum, 2);
	}
	return more;
}

/* A bin holds only 16 bits, so larger counts take several records, which gprof adds up. */
static op_must_check struct op_error *write_histogram(struct gmon *g, FILE *out)
{
	/* Where functions may start 4 bytes apart, gprof would share a larger bin between two. */
	uint64_t bin_size = g->set && g->set->unit == 4 ? 4 : 8;

	op_vec_each(sample, &g->samples)
		if (sample->address % 4)
			bin_size = 2;

	uint64_t low = g->samples.v[0].address / bin_size * bin_size;
	uint64_t n_bins = (g->samples.v[g->samples.n - 1].address - low) / bin_size + 1;

	if (n_bins > BINS_MAX)
		return op_error_new(EFBIG, "use 'opreport -c'",
				    "the samples of %s are too far apart for gprof",
				    g->image->name);
	for (bool more = true; more;) {
		more = put_bins(g, low, n_bins, bin_size);
		OP_TRY(op_write_buffer(out, &g->bytes));
	}
	return NULL;
}

static op_must_check struct op_error *write_gmon(struct gmon *g, FILE *out)
{
	static const char head[20] = "gmon\1"; /* the magic, version 1, and spare bytes */

	op_put_bytes(&g->bytes, head, sizeof(head));
	OP_TRY(write_histogram(g, out));
	op_table_each(const struct arc, arc, &g->arcs) {
		op_put_uint(&g->bytes, TAG_ARC, 1);
		op_put_uint(&g->bytes, arc->caller, g->word_size);
		op_put_uint(&g->bytes, arc->callee, g->word_size);
		op_put_uint(&g->bytes, op_min(arc->value, (uint64_t)UINT32_MAX), 4);
	}
	return op_write_buffer(out, &g->bytes);
}

/* Finds the word size, and warns if the binary was rebuilt, which gprof would not notice. */
static op_must_check struct op_error *check_binary(struct gmon *g)
{
	struct op_binary *binary;

	OP_TRY(op_result_binary(g->result, g->image, &binary));

	const struct op_binary_info *info = op_binary_info(binary);

	g->word_size = g->image->ident->word_size ?: info->word_size ?: sizeof(long);
	g->set = op_disassembler_for(info->machine ?: g->image->ident->machine,
				     (uint8_t)g->word_size);
	if (info->state == OP_BINARY_FOREIGN)
		op_warnf(&op_cli_notices, ESTALE, "give gprof the file that was sampled",
			 "%s is for another architecture than the file that was sampled",
			 g->image->name);
	if (info->state == OP_BINARY_CHANGED)
		op_warnf(&op_cli_notices, ESTALE, "give gprof the build that was sampled",
			 "%s has been rebuilt since it was sampled", g->image->name);
	return NULL;
}

static const struct op_help command_help = {
	.usage = "[OPTION...] [PROFILE SPECIFICATION...]",
	.summary = "Write one binary's samples and calls as gmon.out, for GNU gprof.\n",
	.examples = "  opgprof ./server && gprof -b ./server gmon.out\n"
		    "  opgprof -o old.out ./server session:previous\n",
};

static op_must_check struct op_error *run(int argc, const char **argv)
{
	op_cleanup(gmon_deinit) struct gmon g = {
		.arcs = OP_TABLE_INIT(struct arc, offsetof(struct arc, value)),
	};
	const struct poptOption options[] = {
		OP_VALUE("output-filename", 'o', g.path, "FILE", "write FILE instead of gmon.out"),
		POPT_TABLEEND,
	};
	struct op_output output;

	OP_TRY(op_query_args_parse(&g.args, argc, argv, &command_help, options, OP_ARGS_THRESHOLD));
	g.args.query.native = true;
	if (g.args.done)
		return NULL;
	g.args.query.want = OP_WANT_CALLS | OP_WANT_CALL_SITES | OP_WANT_EVENT_COLUMNS;
	OP_TRY(op_query_run(&g.args.query, &g.result));
	OP_TRY(choose_image(&g));
	OP_TRY(check_binary(&g));
	op_query_args_explain(&g.args, g.result);
	OP_TRY(gather_samples(&g));
	if (!g.samples.n)
		return op_error_new(ENODATA, "lower --threshold", "no function of %s is selected",
				    g.image->name);
	OP_TRY(gather_arcs(&g));
	OP_TRY(op_output_open(&output, g.path ?: "gmon.out"));
	return op_output_finish(&output, write_gmon(&g, output.file));
}

int main(int argc, const char **argv)
{
	return op_cli_status(run(argc, argv));
}
