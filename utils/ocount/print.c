// SPDX-License-Identifier: GPL-2.0-or-later
/* Prints ocount's table, in OProfile's layout or as comma-separated values. */
#include <inttypes.h>

#include "libop/base/clock.h"
#include "utils/ocount/ocount.h"

enum {
	COLUMN_WIDTH = 25,
	PLACE_WIDTH = 12
};

static double percent_counted(const struct op_counted_row *row)
{
	return row->enabled_ns ? 100.0 * (double)row->running_ns / (double)row->enabled_ns : 100;
}

/* Only a table that is printed at intervals has a time. */
static void print_time_of_day(FILE *out, const char *label, uint32_t interval_ms)
{
	uint64_t now = op_clock_ns(CLOCK_REALTIME);

	if (!interval_ms)
		return;
	fprintf(out, "%s%llu", label, now / OP_NS_PER_S);
	if (interval_ms % 1000)
		fprintf(out, ".%llu", now % OP_NS_PER_S / (OP_NS_PER_S / 10));
	fputc('\n', out);
}

void op_count_print_brief(FILE *out, const struct op_count_table *table)
{
	print_time_of_day(out, "timestamp,", table->args->interval_ms);
	op_vec_each(row, &table->rows) {
		if (table->place_title)
			fprintf(out, "%d,", row->place);
		fprintf(out, "%s,%" PRIu64 ",%.2f\n", row->event, row->count, percent_counted(row));
	}
}

static void print_elapsed(FILE *out, uint64_t ns)
{
	uint64_t seconds = ns / OP_NS_PER_S, minutes = seconds / 60;

	fputs("Events were actively counted for ", out);
	if (!seconds)
		fprintf(out, "%" PRIu64 " nanoseconds.\n", ns);
	else if (!minutes)
		fprintf(out, "%.1f seconds.\n", (double)ns / OP_NS_PER_S);
	else
		fprintf(out, "%" PRIu64 " minute%s and %" PRIu64 " seconds.\n", minutes,
			minutes == 1 ? "" : "s", seconds % 60);
}

/* Prints @number with a comma between thousands, and returns the width printed. */
static int print_grouped(FILE *out, uint64_t number)
{
	if (number < 1000)
		return fprintf(out, "%" PRIu64, number);

	int width = print_grouped(out, number / 1000);

	return width + fprintf(out, ",%03" PRIu64, number % 1000);
}

void op_count_print(FILE *out, const struct op_count_table *table)
{
	int width = COLUMN_WIDTH;
	bool scaled = false;

	op_vec_each(row, &table->rows) {
		width = op_max(width, (int)strlen(row->event) + 2);
		scaled |= row->running_ns < row->enabled_ns;
	}
	fputc('\n', out);
	print_time_of_day(out, "Current time (seconds since epoch): ", table->args->interval_ms);
	print_elapsed(out, table->elapsed_ns);
	fprintf(out, "Event counts (%s) for %s:\n\t%-*s", scaled ? "scaled" : "actual",
		op_buffer_text(&table->args->subject), width, "Event");
	if (table->place_title)
		fprintf(out, "%-*s", PLACE_WIDTH, table->place_title);
	fprintf(out, "%-*s%% time counted\n", COLUMN_WIDTH, "Count");
	op_vec_each(row, &table->rows) {
		fprintf(out, "\t%-*s", width, row->event);
		if (table->place_title)
			fprintf(out, "%-*d", PLACE_WIDTH, row->place);

		int used = print_grouped(out, row->count);

		fprintf(out, "%*s%.2f\n", op_max(COLUMN_WIDTH - used, 1), "", percent_counted(row));
	}
}
