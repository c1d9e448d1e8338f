/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The interface between opreport and its views. Each view is a function below, and a row of the
 * table in main.c.
 */
#ifndef OP_UTILS_OPREPORT_REPORT_H
#define OP_UTILS_OPREPORT_REPORT_H

#include "libop/query/rows.h"
#include "utils/common/output.h"
#include "utils/common/query_args.h"

struct op_report {
	struct op_query_args args;
	struct op_order order;
	/* These switches are ints because popt stores them. */
	int symbols, details, callgraph, debug_info, inlines, show_address, accumulated;
	int global_percent, long_filenames, no_header, children, invert, mark_noise;
	int processes, threads;
	char *by; /* what --by groups by, or NULL */
	uint64_t interval_ms; /* the timeline's interval; 0 chooses one automatically */
	uint16_t port; /* the server's; 0 chooses one */

	const struct op_result *result;
	FILE *out;
};

/* Whether @row reaches the threshold in some column. */
bool op_report_shows(const struct op_report *report, const struct op_row *row,
		     const uint64_t *totals);
/*
 * For a format that holds only one event: returns the column of the event that was recorded first,
 * and warns if there are others.
 */
uint32_t op_report_one_column(const struct op_report *report);
/* The flags of a call tree that --debug-info asks for. */
uint32_t op_report_line_flags(const struct op_report *report);
/* Bins of @step that start at round local times, in the time zone that holds at @when. */
struct op_grid op_local_grid(uint64_t step, uint64_t when);
/* Appends an image's base name or, with @full, its path: the one in the archive, if it is there. */
void op_put_image_name(struct op_buffer *b, const struct op_result *result, const char *name,
		       bool full);

op_must_check struct op_error *op_report_summary(const struct op_report *report);
op_must_check struct op_error *op_report_symbols(const struct op_report *report);
op_must_check struct op_error *op_report_callgraph(const struct op_report *report);
op_must_check struct op_error *op_report_xml(const struct op_report *report);
op_must_check struct op_error *op_report_folded(const struct op_report *report);
op_must_check struct op_error *op_report_tree(const struct op_report *report);
op_must_check struct op_error *op_report_json(const struct op_report *report);
op_must_check struct op_error *op_query_html(struct op_report *report, struct op_result **out);
op_must_check struct op_error *op_report_html(const struct op_report *report);
op_must_check struct op_error *op_report_pprof(const struct op_report *report);
op_must_check struct op_error *op_report_firefox(const struct op_report *report);
op_must_check struct op_error *op_report_callgrind(const struct op_report *report);
op_must_check struct op_error *op_report_stats(const struct op_report *report);
/* Runs the query of the timeline, whose step it chooses. The caller destroys *@out, even on failure. */
op_must_check struct op_error *op_query_timeline(struct op_report *report, struct op_result **out);
op_must_check struct op_error *op_report_timeline(const struct op_report *report);
op_must_check struct op_error *op_report_tasks(const struct op_report *report);
/* Refuses a value of --by that no profile could have. */
op_must_check struct op_error *op_check_grouping(const char *by);
op_must_check struct op_error *op_report_groups(const struct op_report *report);
op_must_check struct op_error *op_report_probes(const struct op_report *report);
/* No query is run for these views, so report->result is NULL. */
op_must_check struct op_error *op_report_serve(const struct op_report *report);
op_must_check struct op_error *op_report_sessions(const struct op_report *report);
op_must_check struct op_error *op_report_hosts(const struct op_report *report);

#endif
