// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/import/perf_events.h"

#include <inttypes.h>

#include "daemon/import/perf_records.h"
#include "libop/settings/settings.h"

/* A profile specification could not name an event that has one of these. */
#define SEPARATORS " ,{}"

static bool is_timer(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && (attr->config == PERF_COUNT_SW_CPU_CLOCK ||
						    attr->config == PERF_COUNT_SW_TASK_CLOCK);
}

static bool is_taken(const struct op_import_writer *w, const char *name)
{
	for (uint32_t i = 0; i < w->n_events; i++)
		if (!strcmp(w->events[i].name, name))
			return true;
	return false;
}

/* The first timer and the first count of cycles get our names, and so compare with our sessions. */
static struct op_event describe(const struct op_perf_file_event *from,
				const struct op_import_writer *w)
{
	const struct perf_event_attr *attr = &from->attr;
	bool is_software = attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT;
	struct op_event event = { .kind = is_software ? OP_EVENT_SOFTWARE : OP_EVENT_HARDWARE,
				  .count = attr->freq ? 0 : attr->sample_period,
				  .period = attr->freq ? 0 : attr->sample_period,
				  .kernel = !attr->exclude_kernel,
				  .user = !attr->exclude_user };

	if (from->name && *from->name)
		snprintf(event.name, sizeof(event.name), "%.100s", from->name);
	else
		snprintf(event.name, sizeof(event.name), "%u:0x%" PRIx64, attr->type,
			 (uint64_t)attr->config);
	snprintf(event.description, sizeof(event.description), "perf's %s", event.name);
	for (char *c = event.name; (c = strpbrk(c, SEPARATORS));)
		*c = '_';
	if (is_timer(attr) && !is_taken(w, "TIMER")) {
		event.kind = OP_EVENT_TIMER;
		event.count = 0;
		event.period = attr->freq ? OP_NS_PER_S / (attr->sample_freq ?: 1) : event.period;
		strcpy(event.name, "TIMER");
	} else if (attr->type == PERF_TYPE_HARDWARE && attr->config == PERF_COUNT_HW_CPU_CYCLES &&
		   !is_taken(w, OP_CYCLES_NAME)) {
		event.frequency = attr->freq ? (uint32_t)attr->sample_freq : 0;
		strcpy(event.name, OP_CYCLES_NAME);
	} else if (is_taken(w, event.name)) {
		size_t length = strlen(event.name);

		snprintf(event.name + length, sizeof(event.name) - length, "#%u", w->n_events + 1);
	}
	return event;
}

static void warn_of_unread(const struct op_import_writer *w, const struct perf_event_attr *attr,
			   const char *name)
{
	const struct op_notices *notices = w->request->search.notices;

	if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
	    attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
		op_warnf(notices, ENOTSUP, "record with --call-graph dwarf",
			 "the call stacks of %s are in branch records, which are not read", name);
	if (attr->sample_type & PERF_SAMPLE_READ && attr->read_format & PERF_FORMAT_GROUP)
		op_warnf(notices, ENOTSUP, "record the group without ':S'",
			 "the counts of the other events in the group of %s are not read", name);
}

struct op_error *op_perf_file_events(const struct op_perf_file *file, struct op_import_writer *w,
				     uint32_t *numbers)
{
	op_vec_each(from, &file->events) {
		const struct perf_event_attr *attr = &from->attr;

		if (!from->n_samples)
			continue;
		if (w->n_events == OP_EVENTS_MAX)
			return op_error_new(E2BIG, "record fewer at once",
					    "it has samples of more than %d events", OP_EVENTS_MAX);
		numbers[from - file->events.v] = w->n_events;
		w->events[w->n_events] = describe(from, w);
		warn_of_unread(w, attr, w->events[w->n_events++].name);
		if (attr->sample_type & PERF_SAMPLE_CALLCHAIN || op_perf_attr_has_stacks(attr))
			w->origin.depth = OP_DEPTH_MAX;
		if (op_perf_attr_has_stacks(attr))
			w->origin.stack_size =
				op_max(w->origin.stack_size, attr->sample_stack_user);
	}
	return w->n_events ? NULL : op_error_new(ENODATA, "record for longer", "it has no samples");
}
