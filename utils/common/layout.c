// SPDX-License-Identifier: GPL-2.0-or-later
#include "utils/common/layout.h"

#include <inttypes.h>
#include <math.h>
#include <time.h>

#include "libop/base/text.h"
#include "libop/query/cpu_time.h"
#include "libop/query/rows.h"

static void put_event(struct op_buffer *b, const struct op_event *event)
{
	const char *description = event->description;

	if (event->kind == OP_EVENT_TIMER) {
		op_put_text(b, "Profiling through timer interrupt\n");
		return;
	}
	if (event->kind == OP_EVENT_OFF_CPU && !strstr(description, "microseconds"))
		description = "time blocked, in microseconds";
	op_put_between(b, "Counted ", event->name, " events (");
	op_put_printable(b, description, NULL);
	op_put_format(b, ") with a unit mask of 0x%02" PRIx64 " (", event->unit_mask);
	op_put_printable(b,
			 *event->mask_description ? event->mask_description :
			 event->unit_mask	  ? "as recorded" :
						    "No unit mask",
			 NULL);
	op_put_format(b, ") count %" PRIu64, event->count);
	if (op_event_is_scaled(event))
		op_put_format(b, " (scaled: counted %.1f%% of the time)",
			      op_percent(event->times.running_ns, event->times.enabled_ns));
	op_put_text(b, "\n");
}

void op_put_id(struct op_buffer *b, const char *before, uint32_t id, const char *after)
{
	if (id == OP_NONE)
		op_put_format(b, "%sall%s", before, after);
	else
		op_put_format(b, "%s%" PRIu32 "%s", before, id, after);
}

static void put_column_ids(struct op_buffer *b, const struct op_result *result,
			   const struct op_column *column, const char *prefix)
{
	const struct {
		enum op_axis axis;
		const char *text;
		uint32_t id;
	} lines[] = {
		{ OP_AXIS_CPU, "Samples on CPU ", column->cpu },
		{ OP_AXIS_TGID, "Processes with a thread group ID of ", column->tgid },
		{ OP_AXIS_TID, "Processes with a thread ID of ", column->tid },
	};

	for (size_t i = 0; i < OP_ARRAY_SIZE(lines); i++) {
		if (result->axes & lines[i].axis) {
			op_put_text(b, prefix);
			op_put_id(b, lines[i].text, lines[i].id, "\n");
		}
	}
}

void op_put_header(struct op_buffer *b, const struct op_result *result, const char *prefix)
{
	const struct op_origin *origin = result->origin;
	bool timer = result->columns.n && result->columns.v[0].event->kind == OP_EVENT_TIMER;

	op_put_format(b, "%sCPU: ", prefix);
	op_put_printable(b, timer ? "CPU with timer interrupt" : origin->cpu_name, NULL);
	if (origin->cpu_khz)
		op_put_format(b, ", speed %g MHz (estimated)", (double)origin->cpu_khz / 1000);
	op_put_text(b, "\n");
	for (size_t i = 0; i < result->columns.n; i++) {
		if (op_first_column_of_event(result, i) == i) {
			op_put_text(b, prefix);
			put_event(b, result->columns.v[i].event);
		}
	}
	op_vec_each(column, &result->columns)
		put_column_ids(b, result, column, prefix);
}

static void put_percent(struct op_buffer *b, double percent, bool with_sign)
{
	char text[64];

	if (percent == 0)
		strcpy(text, "      0");
	else if (fabs(percent) <= 0.001)
		snprintf(text, sizeof(text), with_sign ? "%+7.1e" : "%7.1e", percent);
	else
		snprintf(text, sizeof(text), with_sign ? "%+7.4f" : "%7.4f", percent);
	op_put_text(b, strcmp(text, "100.0000") != 0 ? text : "100.000");
}

void op_put_percent(struct op_buffer *b, uint64_t part, uint64_t whole)
{
	put_percent(b, op_percent(part, whole), false);
}

void op_put_change(struct op_buffer *b, double percent)
{
	put_percent(b, percent, true);
}

void op_put_padding(struct op_buffer *b, size_t start, size_t width)
{
	size_t length = 0;

	/* Count characters, by skipping UTF-8's continuation bytes. */
	for (size_t i = start; i < b->size; i++)
		length += (b->data[i] & 0xc0) != 0x80;

	size_t spaces = length < width ? width - length : 1;
	char *to = op_buffer_extend(b, spaces);

	if (to)
		memset(to, ' ', spaces);
}

void op_put_time(struct op_buffer *b, uint64_t time)
{
	time_t second = (time_t)(time / OP_NS_PER_S);
	char text[40] = "-";
	struct tm tm;

	tzset();
	if (time && localtime_r(&second, &tm))
		strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%S%z", &tm);
	op_put_text(b, text);
}

void op_put_attribute(struct op_buffer *b, const char *name, const char *value)
{
	static const char special[] = "&<>\"";
	static const char *const entities[] = { "&amp;", "&lt;", "&gt;", "&quot;" };
	op_auto_buffer struct op_buffer plain = { 0 };

	op_put_printable(&plain, value, NULL);
	b->failed |= plain.failed;
	op_put_format(b, " %s=\"", name);
	for (const char *text = op_buffer_text(&plain); *text; text++) {
		size_t span = strcspn(text, special);

		op_put_bytes(b, text, span);
		text += span;
		if (!*text)
			break;
		op_put_text(b, entities[strchr(special, *text) - special]);
	}
	op_put_text(b, "\"");
}
