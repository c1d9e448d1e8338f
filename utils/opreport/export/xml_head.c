// SPDX-License-Identifier: GPL-2.0-or-later
#include "utils/opreport/export/xml_head.h"

#include <inttypes.h>

#include "utils/common/layout.h"

static void put_list(struct op_buffer *b, const char *name, const struct op_words *words)
{
	op_auto_buffer struct op_buffer list = { 0 };

	op_vec_each(word, words)
		op_put_format(&list, "%s%s", word == words->v ? "" : ",", *word);
	b->failed |= list.failed;
	if (words->n)
		op_put_attribute(b, name, op_buffer_text(&list));
}

static size_t count_cpus(const struct op_result *result)
{
	uint32_t highest = 0;

	op_vec_each(column, &result->columns)
		if (column->cpu != OP_NONE)
			highest = op_max(highest, column->cpu);
	return highest + 1UL;
}

static void put_profile(struct op_buffer *b, const struct op_report *report)
{
	const struct op_origin *origin = report->result->origin;
	op_auto_free char *type = strdup(origin->cpu_type);
	char *processor = type ? strchr(type, '/') : NULL;

	if (processor)
		*processor++ = '\0';
	op_put_text(b, "<?xml version=\"1.0\" ?>\n<profile  schemaversion=\"3.1\"");
	op_put_attribute(b, "cputype", type ?: "");
	if (processor) {
		op_put_text(b, "\n");
		op_put_attribute(b, "processor", processor);
	}
	if (report->result->axes & OP_AXIS_CPU)
		op_put_format(b, "\n separatedcpus=\"%zu\"", count_cpus(report->result));
	op_put_format(b, "\n mhz=\"%.2f\"\n", (double)origin->cpu_khz / 1000);
	op_put_attribute(b, "title", report->args.command_line);
	op_put_text(b, ">\n");
}

static void put_options(struct op_buffer *b, const struct op_report *report)
{
	const struct op_query *query = &report->args.query;

	op_put_text(b, "<options ");
	put_list(b, "session", &query->spec);
	op_put_text(b, report->debug_info ? " debuginfo=\"true\"" : "");
	op_put_text(b, report->details ? " details=\"true\"" : "");
	op_put_text(b, query->exclude_dependent ? " excludedependent=\"true\"" : "");
	put_list(b, "excludesymbols", &query->exclude_symbols);
	put_list(b, "includesymbols", &query->include_symbols);
	put_list(b, "imagepath", &query->image_paths);
	if (report->args.merge)
		op_put_attribute(b, "merge", report->args.merge);
	op_put_text(b, "/>\n");
}

/* Events are numbered in the order of their first columns. */
static size_t event_id(const struct op_result *result, size_t column)
{
	size_t id = 0;

	for (size_t i = op_first_column_of_event(result, column); i-- > 0;)
		id += op_first_column_of_event(result, i) == i;
	return id;
}

static void put_setup(struct op_buffer *b, const struct op_result *result)
{
	op_put_text(b, "<setup>\n");
	for (size_t i = 0; i < result->columns.n; i++) {
		const struct op_event *event = result->columns.v[i].event;

		if (op_first_column_of_event(result, i) != i)
			continue;
		if (event->kind == OP_EVENT_TIMER && !(result->axes & OP_AXIS_EVENT)) {
			op_put_format(b, "<timersetup  rtcinterrupts=\"%" PRIu64 "\"/>\n",
				      event->count);
			continue;
		}
		op_put_format(b, "<eventsetup  id=\"%zu\"", event_id(result, i));
		op_put_attribute(b, "eventname", event->name);
		op_put_format(b, " unitmask=\"%" PRIu64 "\" setupcount=\"%" PRIu64 "\"/>\n",
			      event->unit_mask, event->count);
	}
	op_put_text(b, "</setup>\n\n");
}

static void put_class(struct op_buffer *b, const struct op_result *result, size_t index,
		      uint32_t class)
{
	const struct op_column *column = &result->columns.v[index];

	op_put_format(b, "<class  name=\"c%" PRIu32 "\"", class);
	if (result->axes & OP_AXIS_CPU)
		op_put_id(b, " cpu=\"", column->cpu, "\"");
	if (result->axes & OP_AXIS_EVENT)
		op_put_format(b, " event=\"%zu\"", event_id(result, index));
	if (column->event->unit_mask)
		op_put_format(b, " mask=\"%" PRIu64 "\"", column->event->unit_mask);
	op_put_text(b, "/>\n");
}

static void put_classes(struct op_buffer *b, const struct op_result *result, uint32_t *classes)
{
	const struct op_column *columns = result->columns.v;
	bool wanted = result->axes & (OP_AXIS_CPU | OP_AXIS_EVENT) || columns->event->unit_mask;
	uint32_t n = 0;

	op_put_text(b, wanted ? "<classes>\n" : "");
	for (size_t i = 0; i < result->columns.n; i++) {
		size_t first = 0;

		while (columns[first].event != columns[i].event ||
		       columns[first].cpu != columns[i].cpu)
			first++;
		classes[i] = !wanted ? OP_NONE : first < i ? classes[first] : n++;
		if (wanted && first == i)
			put_class(b, result, i, classes[i]);
	}
	op_put_text(b, wanted ? "</classes>\n" : "");
}

void op_put_xml_head(struct op_buffer *b, const struct op_report *report, uint32_t *classes)
{
	put_profile(b, report);
	put_options(b, report);
	put_setup(b, report->result);
	put_classes(b, report->result, classes);
}
