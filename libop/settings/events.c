// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/settings/events.h"

#include <inttypes.h>

#include "libop/base/file.h"
#include "libop/event/cpu.h"
#include "libop/event/model.h"

/* What a sample costs in a virtual machine, the daemon's work included; real hardware pays less. */
enum {
	FLAT_SAMPLE_NS = 10000,
	STACK_SAMPLE_NS = 20000,
};

/* The kernel's timer has a minimum period of 10 microseconds. */
#define TIMER_MAX_HZ 100000

/* A chosen event, and its expected sampling rate; @hz is 0 if that cannot be known. */
struct choice {
	struct op_event *event;
	double hz;
	bool fell_back, by_frequency;
};

static double cycles_per_s(void)
{
	struct op_cpu cpu;

	op_cpu_describe(&cpu);
	return 1000.0 * (double)(cpu.khz ? cpu.khz : OP_ASSUMED_KHZ);
}

static void set_rate(struct choice *c, double hz)
{
	struct op_event *event = c->event;

	c->hz = hz;
	if (event->kind == OP_EVENT_TIMER)
		event->period = (uint64_t)(OP_NS_PER_S / hz + 0.5);
	else if (event->count)
		event->period = event->count = (uint64_t)(cycles_per_s() / hz + 0.5);
	else
		event->frequency = (uint32_t)hz;
}

static op_must_check struct op_error *resolve_event(const char *text, uint32_t frequency,
						    struct choice *c)
{
	struct op_event *event = c->event;
	struct op_event_limits limits;
	struct op_spec spec;

	OP_TRY(op_spec_parse(text, true, &spec));
	OP_TRY(op_event_lookup(&spec, event, &limits, &c->fell_back));

	bool timer = event->kind == OP_EVENT_TIMER, in_ns = timer && !c->fell_back;

	if (spec.has_count && spec.count < limits.min_count && (spec.count || !in_ns))
		return op_error_new(EINVAL, "raise it, or leave it out",
				    "the count %" PRIu64
				    " of event %s is below its minimum of %" PRIu64,
				    spec.count, spec.name, limits.min_count);
	if (!timer)
		event->period = event->count = spec.count ? spec.count : limits.usual_count;
	if (limits.usual_count)
		return NULL;
	c->by_frequency = !spec.count;
	if (c->by_frequency)
		set_rate(c, frequency ? frequency : OP_DEFAULT_HZ);
	else
		set_rate(c, (in_ns ? OP_NS_PER_S : cycles_per_s()) / (double)spec.count);
	return NULL;
}

uint32_t op_max_sample_rate(void)
{
	int64_t hz = op_read_number("/proc/sys/kernel/perf_event_max_sample_rate", TIMER_MAX_HZ);

	return hz > 0 && hz < TIMER_MAX_HZ ? (uint32_t)hz : TIMER_MAX_HZ;
}

static void clamp_rate(struct choice *c, const struct op_notices *notices)
{
	uint32_t max_hz = op_max_sample_rate();

	if (c->hz <= (double)max_hz)
		return;
	op_warnf(notices, ERANGE, "ask for less, or raise kernel.perf_event_max_sample_rate",
		 "sampling %s at %u Hz, not %.0f Hz: the kernel allows no more", c->event->name,
		 max_hz, c->hz);
	set_rate(c, (double)max_hz);
}

/* Reports could not tell two such events apart. */
static bool same_event(const struct op_event *a, const struct op_event *b)
{
	return !strcmp(a->name, b->name) && a->count == b->count && a->unit_mask == b->unit_mask &&
	       a->kernel == b->kernel && a->user == b->user && a->perf_config == b->perf_config &&
	       a->perf_config1 == b->perf_config1;
}

static op_must_check struct op_error *check_together(const struct op_event *events, uint32_t n)
{
	unsigned int hardware = 0;

	for (uint32_t i = 0; i < n; i++) {
		hardware += events[i].kind == OP_EVENT_HARDWARE;
		for (uint32_t j = 0; j < i; j++)
			if (same_event(&events[i], &events[j]))
				return op_error_new(EINVAL, "give it once",
						    "event %s is chosen twice", events[i].name);
	}

	/* Every PMU has at least two counters, so the slow query to libpfm4 is usually skipped. */
	unsigned int counters = hardware > 2 ? op_model_counters() : 0;

	if (counters && hardware > counters)
		return op_error_new(E2BIG, "choose fewer",
				    "%u hardware events are more than this processor's %u counters",
				    hardware, counters);
	return NULL;
}

/* On many processors only one counter has the highest level, and events would take turns on it. */
static void share_precision(struct op_event *events, uint32_t n)
{
	bool is_taken = false;

	for (struct op_event *event = events; event < events + n; event++) {
		if (is_taken && event->precise_max == OP_PRECISE_MAX)
			event->precise_max =
				op_max(event->precise_min, (uint8_t)(OP_PRECISE_MAX - 1));
		is_taken |= event->precise_max == OP_PRECISE_MAX;
	}
}

static void clamp_and_warn(struct choice *choices, uint32_t n, const struct op_settings *settings,
			   const struct op_notices *notices)
{
	bool warned = false, frequency_used = false;
	double hz = 0;

	for (struct choice *c = choices; c < choices + n; c++) {
		clamp_rate(c, notices);
		hz += c->hz;
		if (c->fell_back && !warned)
			op_warnf(
				notices, ENODEV, NULL,
				"no hardware counters here: the timer stands in for cycles, at %.0f Hz",
				c->hz);
		warned |= c->fell_back;
		frequency_used |= c->by_frequency;
	}
	if (settings->frequency && !frequency_used)
		op_warnf(notices, EINVAL, "add the event 'default' to use it",
			 "--frequency has no effect on events with a count");

	double share =
		100 * hz * (settings->depth ? STACK_SAMPLE_NS : FLAT_SAMPLE_NS) / OP_NS_PER_S;

	if (share > 10)
		op_warnf(notices, ERANGE, "lower --frequency, or raise the event's count",
			 "%.0f samples a second may cost up to %.0f%% of each busy CPU", hz,
			 op_min(share, 100.0));
}

struct op_error *op_events_resolve(const struct op_settings *settings, struct op_event *events,
				   uint32_t *n, const struct op_notices *notices)
{
	size_t room = OP_EVENTS_MAX - settings->off_cpu - (settings->probes.n > 0);
	struct choice choices[OP_EVENTS_MAX] = { 0 };

	if (settings->events.n > room)
		return op_error_new(E2BIG, "choose fewer",
				    "%zu events are more than the %zu allowed", settings->events.n,
				    room);
	*n = (uint32_t)op_max(settings->events.n, (size_t)1);
	for (uint32_t i = 0; i < *n; i++) {
		choices[i].event = &events[i];
		OP_TRY(resolve_event(settings->events.n ? settings->events.v[i] : OP_SPEC_DEFAULT,
				     settings->frequency, &choices[i]));
	}
	OP_TRY(check_together(events, *n));
	share_precision(events, *n);
	clamp_and_warn(choices, *n, settings, notices);
	return NULL;
}

const char *op_default_event(void)
{
	static char text[64];

	if (!op_cpu_has_pmu())
		return "TIMER:0:0:1:1";
	snprintf(text, sizeof(text), "CPU_CLK_UNHALTED:%.0f:0:1:1", cycles_per_s() / OP_DEFAULT_HZ);
	return text;
}
