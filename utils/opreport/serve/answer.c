// SPDX-License-Identifier: GPL-2.0-or-later
#include "utils/opreport/serve/answer.h"

#include "libop/control/packet.h"
#include "libop/control/protocol.h"
#include "libop/query/result.h"
#include "libop/store/summary.h"
#include "utils/opreport/export/json_writer.h"
#include "utils/opreport/page/code.h"
#include "utils/opreport/page/data.h"
#include "utils/opreport/report.h"

enum {
	BARS_MAX = 600,
	/* With at least this many bars of a minute, finer ones are not worth reading every sample. */
	MINUTE_BARS_MIN = 60,
	PROFILE_ROOM = 8 << 20
};

#define WANT_ALWAYS (OP_WANT_EVENT_COLUMNS | OP_WANT_COMPARISON | OP_WANT_ORDER)
#define WANT_FROM_OPTIONS (OP_WANT_LINES | OP_WANT_INLINES)

void op_ask_for_dump(const struct op_query *query)
{
	op_cleanup(op_words_deinit) struct op_words dirs = { 0 };

	op_ignore_error(op_query_recordings(query, &dirs));
	op_vec_each(dir, &dirs) {
		op_auto_close int fd = -1;

		if (!op_failed(op_connect(*dir, &fd)))
			op_ignore_error(op_request(fd, OP_REQUEST_DUMP, NULL, NULL));
	}
}

static op_must_check struct op_error *choose_bars(struct op_query *query)
{
	struct op_time_span span;

	OP_TRY(op_query_span(query, &span));

	uint64_t length = span.end - span.start, least = length / BARS_MAX;

	if (length > MINUTE_BARS_MIN * OP_SUMMARY_STEP)
		least = op_max(least, OP_SUMMARY_STEP);
	query->grid = op_local_grid(op_round_step(least), span.end);
	return NULL;
}

static op_must_check struct op_error *answer_overview(struct op_buffer *b, struct op_query *query,
						      struct op_page_result *page,
						      const struct op_page_request *request)
{
	op_auto_result struct op_result *result = NULL;

	if (request->live)
		op_ask_for_dump(query);
	query->want = WANT_ALWAYS | OP_WANT_NEW_SIDE_ONLY | OP_WANT_EMPTY | OP_WANT_SERIES |
		      OP_WANT_LOAD_ONLY | (request->threads ? OP_WANT_TASK_IDS : 0);
	OP_TRY(choose_bars(query));
	OP_TRY(op_query_run(query, &result));
	page->result = result;
	return op_page_put_overview(b, page);
}

static op_must_check struct op_error *answer_profile(struct op_buffer *b, struct op_query *query,
						     struct op_page_result *page,
						     const struct op_page_request *request)
{
	op_auto_result struct op_result *result = NULL;

	query->want |= WANT_ALWAYS | OP_WANT_CALLS | OP_WANT_POOLED | OP_WANT_NO_ADDRESSES |
		       (request->times ? OP_WANT_SERIES : 0);
	OP_TRY(op_query_run(query, &result));
	page->result = result;
	return op_page_put_profile(b, page, false, PROFILE_ROOM);
}

static op_must_check struct op_error *put_code(struct op_buffer *b, const struct op_query *query,
					       uint64_t function)
{
	op_auto_result struct op_result *result = NULL;

	OP_TRY(op_query_run(query, &result));
	return op_page_put_code(b, result, function);
}

/* Stacks are read only for a function that has no samples of its own. */
static op_must_check struct op_error *answer_code(struct op_buffer *b, struct op_query *query,
						  uint64_t function)
{
	query->want |= WANT_ALWAYS | OP_WANT_NEW_SIDE_ONLY | OP_WANT_SYMBOLS | OP_WANT_SOURCES |
		       OP_WANT_POOLED;

	struct op_error *err = put_code(b, query, function);

	if (!err || err->code != ENODATA)
		return err;
	op_error_destroy(err);
	query->want |= OP_WANT_CALLS;
	return put_code(b, query, function);
}

static op_must_check struct op_error *answer(struct op_buffer *b, const struct op_query *asked,
					     const struct op_page_request *request)
{
	op_cleanup(op_measured_query_deinit) struct op_measured_query measured = { 0 };
	struct op_page_result page = { .asked = asked, .measure = request->measure };
	struct op_query *query = &measured.query;

	OP_TRY(op_measured_query_init(&measured, asked, request->measure));
	query->narrowing = request->narrowing;
	query->want &= WANT_FROM_OPTIONS;
	switch (request->question) {
	case OP_ASK_OVERVIEW:
		return answer_overview(b, query, &page, request);
	case OP_ASK_PROFILE:
		return answer_profile(b, query, &page, request);
	default:
		return answer_code(b, query, request->function);
	}
}

void op_put_failure(struct op_buffer *b, struct op_error *err)
{
	op_buffer_deinit(b);
	op_put_text(b, "{");
	op_json_open(b, "failure", "{");
	op_json_text(b, "message", err->message);
	op_json_text(b, "cure", err->cure);
	op_json_bool(b, "is_empty", err->code == ENODATA);
	op_put_text(b, "}}");
	op_error_destroy(err);
}

void op_answer(struct op_buffer *b, const struct op_query *asked,
	       const struct op_page_request *request)
{
	struct op_error *err = answer(b, asked, request);

	if (err)
		op_put_failure(b, err);
}
