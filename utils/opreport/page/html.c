// SPDX-License-Identifier: GPL-2.0-or-later
#include "utils/opreport/page/html.h"

#include "utils/opreport/export/json_writer.h"
#include "utils/opreport/page/data.h"
#include "utils/opreport/report.h"

extern const unsigned char op_html_page[], op_html_style[], op_html_script[];

/* What the profiles of a single file share, so that it stays small enough to send by mail. */
#define PROFILES_ROOM 4400000

/* Copies the page's template up to @mark, and skips the mark. */
static void put_until(struct op_buffer *b, const char **page, const char *mark)
{
	const char *found = strstr(*page, mark);

	op_put_bytes(b, *page, (size_t)(found - *page));
	*page = found + strlen(mark);
}

/* Appends all that comes before the list of profiles, and returns the rest of the template. */
static const char *put_start(struct op_buffer *b, const struct op_query *asked, bool served)
{
	const char *page = (const char *)op_html_page;

	put_until(b, &page, "CONNECTIONS");
	op_put_text(b, served ? "'self'" : "'none'");
	put_until(b, &page, "/* style */");
	op_put_text(b, (const char *)op_html_style);
	put_until(b, &page, "/* profile */");
	op_put_text(b, "{");
	op_page_put_about(b, asked, served);
	op_json_open(b, "profiles", "[");
	return page;
}

static void put_end(struct op_buffer *b, const char *page)
{
	op_put_text(b, "]}");
	put_until(b, &page, "/* script */");
	op_put_text(b, (const char *)op_html_script);
	op_put_text(b, page);
}

struct op_error *op_page_put_served(struct op_buffer *b, const struct op_query *asked)
{
	put_end(b, put_start(b, asked, true));
	return op_buffer_error(b);
}

/* A measure is left out if nothing of it is selected, or if only one side of a comparison has it. */
static op_must_check struct op_error *put_measure(struct op_buffer *b, const struct op_query *asked,
						  enum op_measure measure, size_t room)
{
	op_cleanup(op_measured_query_deinit) struct op_measured_query measured = { 0 };
	op_auto_result struct op_result *result = NULL;

	OP_TRY(op_measured_query_init(&measured, asked, measure));
	OP_TRY(op_error_except(op_error_except(op_query_run(&measured.query, &result), ENODATA),
			       EINVAL));
	if (!result)
		return NULL;
	return op_page_put_profile(
		b, &(struct op_page_result){ .asked = asked, .measure = measure, .result = result },
		true, room);
}

/* A session that is all waits has no sample of the first measure, which is then no error. */
struct op_error *op_query_html(struct op_report *report, struct op_result **out)
{
	struct op_query *query = &report->args.query;
	struct op_error *err = op_query_run(query, out);

	if (!err || err->code != ENODATA || op_query_chooses_event(query) ||
	    query->want & OP_WANT_VERDICT)
		return err;
	query->wall = true;
	if (op_failed(op_query_run(query, out)))
		return err;
	op_error_destroy(err);
	return NULL;
}

struct op_error *op_report_html(const struct op_report *report)
{
	const struct op_query *asked = &report->args.query;
	op_auto_buffer struct op_buffer b = { 0 };
	const char *rest = put_start(&b, asked, false);
	size_t n_measures = 0;

	for (enum op_measure measure = 0; measure < OP_MEASURES; measure++)
		n_measures += op_measure_is_offered(asked, report->result, measure);

	size_t room = PROFILES_ROOM / op_max(n_measures, (size_t)1);

	OP_TRY(op_page_put_profile(
		&b, &(struct op_page_result){ .asked = asked, .result = report->result }, true,
		room));
	for (enum op_measure measure = OP_MEASURE_ASKED + 1; measure < OP_MEASURES; measure++)
		if (op_measure_is_offered(asked, report->result, measure))
			OP_TRY(put_measure(&b, asked, measure, room));
	put_end(&b, rest);
	return op_write_buffer(report->out, &b);
}
