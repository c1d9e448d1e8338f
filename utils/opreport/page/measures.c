// SPDX-License-Identifier: GPL-2.0-or-later
#include "utils/opreport/page/measures.h"

#include <inttypes.h>

#include "libop/base/text.h"
#include "libop/profile/coverage.h"
#include "utils/opreport/export/json_writer.h"

#define WALL_NAME "WALL"

bool op_query_chooses_event(const struct op_query *asked)
{
	op_vec_each(word, &asked->spec)
		if (op_starts_with(*word, "event:") || op_starts_with(*word, "count:") ||
		    op_starts_with(*word, "unit-mask:"))
			return true;
	return asked->wall || asked->probes;
}

static const struct op_event *event_of_kind(const struct op_profile *profile,
					    enum op_event_kind kind)
{
	op_vec_each(event, &profile->events)
		if (event->kind == kind)
			return event;
	return NULL;
}

bool op_measure_is_offered(const struct op_query *asked, const struct op_result *result,
			   enum op_measure measure)
{
	const struct op_profile *profile = &result->profile;

	if (measure == OP_MEASURE_ASKED || op_query_chooses_event(asked))
		return measure == OP_MEASURE_ASKED;
	if (measure == OP_MEASURE_WALL && !op_clock_event(profile->events.v, profile->events.n))
		return false;
	return event_of_kind(profile,
			     measure == OP_MEASURE_PROBES ? OP_EVENT_PROBE : OP_EVENT_OFF_CPU);
}

struct op_error *op_measured_query_init(struct op_measured_query *out, const struct op_query *asked,
					enum op_measure measure)
{
	static char off_cpu[] = "event:OFF_CPU";
	struct op_query *query = &out->query;

	*query = *asked;
	query->spec = (struct op_words){ 0 };
	query->notices = NULL;
	query->want &= ~(uint32_t)OP_WANT_VERDICT;
	query->wall |= measure == OP_MEASURE_WALL;
	query->probes |= measure == OP_MEASURE_PROBES;
	op_vec_each(word, &asked->spec)
		OP_TRY(op_vec_push(&query->spec, *word));
	return measure == OP_MEASURE_OFF_CPU ? op_vec_push(&query->spec, off_cpu) : NULL;
}

void op_measured_query_deinit(struct op_measured_query *measured)
{
	op_vec_deinit(&measured->query.spec);
}

/* An event that was recorded in two ways is told apart by its count and its unit mask. */
static void put_event_id(struct op_buffer *b, const char *key, const struct op_profile *profile,
			 const struct op_event *event)
{
	char id[OP_EVENT_NAME_MAX + 48];
	size_t namesakes = 0;

	op_vec_each(other, &profile->events)
		namesakes += !strcmp(other->name, event->name);
	snprintf(id, sizeof(id), "%s:%" PRIu64 ":%" PRIu64, event->name, event->count,
		 event->unit_mask);
	op_json_text(b, key, namesakes > 1 ? id : event->name);
}

static void put_choice(struct op_buffer *b, const struct op_profile *profile,
		       const struct op_event *event, enum op_measure measure)
{
	op_json_open(b, NULL, "{");
	put_event_id(b, "id", profile, event);
	op_json_text(b, "measure", op_measure_name(measure));
	op_put_text(b, "}");
}

void op_page_put_events(struct op_buffer *b, const struct op_query *asked,
			const struct op_result *result, enum op_measure measure)
{
	const struct op_profile *profile = &result->profile;
	const struct op_event *const others[OP_MEASURES] = {
		[OP_MEASURE_OFF_CPU] = event_of_kind(profile, OP_EVENT_OFF_CPU),
		[OP_MEASURE_WALL] = &(struct op_event){ .name = WALL_NAME },
		[OP_MEASURE_PROBES] = event_of_kind(profile, OP_EVENT_PROBE),
	};

	op_json_text(b, "measure", op_measure_name(measure));
	op_json_open(b, "event_ids", "[");
	op_vec_each(column, &result->columns)
		put_event_id(b, NULL, profile, column->event);
	op_put_text(b, "]");
	op_json_open(b, "choices", "[");
	op_vec_each(column, &result->columns)
		if (op_query_chooses_event(asked))
			put_choice(b, profile, column->event, OP_MEASURE_ASKED);
	op_vec_each(event, &profile->events)
		if (!op_query_chooses_event(asked) && op_event_is_sampled(event))
			put_choice(b, profile, event, OP_MEASURE_ASKED);
	for (enum op_measure other = OP_MEASURE_OFF_CPU; other < OP_MEASURES; other++)
		if (op_measure_is_offered(asked, result, other))
			put_choice(b, profile, others[other], other);
	op_put_text(b, "]");
}
