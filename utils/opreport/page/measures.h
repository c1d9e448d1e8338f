/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the page can show of a session. Each measure is a query of its own, the same as that of a
 * text report with event:OFF_CPU, --wall or --probes, so their figures are equal.
 */
#ifndef OP_UTILS_OPREPORT_PAGE_MEASURES_H
#define OP_UTILS_OPREPORT_PAGE_MEASURES_H

#include "libop/query/result.h"

enum op_measure {
	OP_MEASURE_ASKED, /* what the command line selects: the sampled events, unless it says otherwise */
	OP_MEASURE_OFF_CPU,
	OP_MEASURE_WALL,
	OP_MEASURE_PROBES,
	OP_MEASURES
};

/* A query that borrows all but the array of its specification's words. */
struct op_measured_query {
	struct op_query query;
};

static inline const char *op_measure_name(enum op_measure measure)
{
	static const char *const names[OP_MEASURES] = { "asked", "off_cpu", "wall", "probes" };

	return names[measure];
}

/* If so, the page offers no other measure. */
bool op_query_chooses_event(const struct op_query *asked);
/* Whether the page offers @measure. @result may be of any measure of the command line's @asked. */
bool op_measure_is_offered(const struct op_query *asked, const struct op_result *result,
			   enum op_measure measure);
/* Fills a zeroed @out, which @asked must outlive. Its warnings go only into its result. */
op_must_check struct op_error *op_measured_query_init(struct op_measured_query *out,
						      const struct op_query *asked,
						      enum op_measure measure);
void op_measured_query_deinit(struct op_measured_query *measured);

/*
 * Appends the JSON members "measure"; "event_ids", which names the columns of @result; and
 * "choices", which lists the events of every measure by those names.
 */
void op_page_put_events(struct op_buffer *b, const struct op_query *asked,
			const struct op_result *result, enum op_measure measure);

#endif
