// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/event/catalog.h"

#include <linux/perf_event.h>

#include "libop/base/text.h"
#include "libop/base/units.h"
#include "libop/event/cpu.h"
#include "libop/event/model.h"
#include "libop/event/own.h"
#include "module/uapi.h"

struct generic_event {
	const char *name;
	const char *aliases; /* perf's names, and OProfile's on other processors */
	const char *description;
	enum op_event_kind kind;
	uint32_t config;
	struct op_event_limits limits;
	uint64_t mask; /* OProfile's unit mask for this event; it and 0 are accepted */
};

#define SOFTWARE(what) OP_EVENT_SOFTWARE, PERF_COUNT_SW_##what
#define HARDWARE(what) OP_EVENT_HARDWARE, PERF_COUNT_HW_##what

enum {
	TIMER,
	CYCLES
};

/* clang-format off */
static const struct generic_event generics[] = {
	[TIMER] = { "TIMER", "cpu-clock|task-clock",
	  "CPU time, by the kernel's high-resolution timer; the count is in nanoseconds",
	  OP_EVENT_TIMER, PERF_COUNT_SW_CPU_CLOCK, { 10000, 0 }, 0 },
	[CYCLES] = { OP_CYCLES_NAME, "cycles|cpu-cycles|UNHALTED_CORE_CYCLES",
	  "Clock cycles when not halted", HARDWARE(CPU_CYCLES), { 6000, 0 }, 0 },
	{ "UNHALTED_REFERENCE_CYCLES", "ref-cycles",
	  "Cycles at the nominal clock rate when not halted",
	  HARDWARE(REF_CPU_CYCLES), { 6000, 0 }, 1 },
	{ "INST_RETIRED", "instructions|RETIRED_INSTRUCTIONS|INSTRUCTIONS_RETIRED",
	  "Instructions completed", HARDWARE(INSTRUCTIONS), { 6000, 2000003 }, 0 },
	{ "LLC_REFS", "cache-references|LLC_REFERENCES",
	  "Requests to the last-level cache", HARDWARE(CACHE_REFERENCES), { 500, 100003 }, 0x4f },
	{ "LLC_MISSES", "cache-misses",
	  "Requests that missed the last-level cache",
	  HARDWARE(CACHE_MISSES), { 500, 10007 }, 0x41 },
	{ "BR_INST_RETIRED", "branches|branch-instructions|RETIRED_BRANCH_INSTRUCTIONS",
	  "Branch instructions completed", HARDWARE(BRANCH_INSTRUCTIONS), { 500, 400009 }, 0 },
	{ "BR_MISS_PRED_RETIRED", "branch-misses|RETIRED_MISPREDICTED_BRANCH_INSTRUCTIONS",
	  "Mispredicted branches completed", HARDWARE(BRANCH_MISSES), { 500, 10007 }, 0 },
	{ "PAGE_FAULTS", "faults", "Page faults of any kind", SOFTWARE(PAGE_FAULTS), { 1, 10 }, 0 },
	{ "MINOR_FAULTS", "PAGE_FAULTS_MIN", "Page faults served from memory",
	  SOFTWARE(PAGE_FAULTS_MIN), { 1, 10 }, 0 },
	{ "MAJOR_FAULTS", "PAGE_FAULTS_MAJ", "Page faults that waited for storage",
	  SOFTWARE(PAGE_FAULTS_MAJ), { 1, 1 }, 0 },
	{ "CONTEXT_SWITCHES", "cs", "Switches away from a task; they happen in kernel mode",
	  SOFTWARE(CONTEXT_SWITCHES), { 1, 1 }, 0 },
	{ "CPU_MIGRATIONS", "migrations", "Moves of a task to another CPU; they happen in kernel mode",
	  SOFTWARE(CPU_MIGRATIONS), { 1, 1 }, 0 },
};
/* clang-format on */

static const struct generic_event *const generics_end = generics + OP_ARRAY_SIZE(generics);

static uint32_t code_of(const struct generic_event *g)
{
	if (g->kind == OP_EVENT_TIMER)
		return OP_CODE_TIMER;
	return (g->kind == OP_EVENT_SOFTWARE ? OP_CODE_SOFTWARE : OP_CODE_HARDWARE) + g->config;
}

static const struct generic_event *find_generic(const char *name)
{
	for (const struct generic_event *g = generics; g < generics_end; g++)
		if (op_is_spelling(g->name, name) || op_is_spelling(g->aliases, name))
			return g;
	return NULL;
}

bool op_is_generic_event(const char *name)
{
	return find_generic(name);
}

static bool takes_mask(const struct generic_event *g, const char *mask)
{
	uint64_t value;

	return !*mask || (op_parse_u64(mask, 0, &value) && (!value || value == g->mask));
}

static op_must_check struct op_error *needs_pmu(const char *name, bool known)
{
	op_auto_buffer struct op_buffer cure = { 0 };

	op_put_text(&cure, "these work here: default");
	for (const struct generic_event *g = generics; g < generics_end; g++)
		if (g->kind != OP_EVENT_HARDWARE)
			op_put_format(&cure, ", %s", g->name);
	return op_error_new(ENOENT, op_buffer_text(&cure),
			    known ? "event %s needs hardware counters, and this machine has none" :
				    "unknown event %s (this machine has no hardware counters)",
			    name);
}

static void describe(const struct generic_event *g, struct op_event *event)
{
	event->kind = g->kind;
	snprintf(event->name, sizeof(event->name), "%s", g->name);
	snprintf(event->description, sizeof(event->description), "%s", g->description);
	event->unit_mask = g->mask;
	event->code = code_of(g);
	event->perf_type = g->kind == OP_EVENT_HARDWARE ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE;
	event->perf_config = g->config;
}

static op_must_check struct op_error *find_event(const struct op_spec *spec, struct op_event *event,
						 struct op_event_limits *limits, bool *fell_back)
{
	const struct generic_event *g = op_is_spelling(OP_SPEC_DEFAULT, spec->name) ?
						&generics[op_cpu_has_pmu() ? CYCLES : TIMER] :
						find_generic(spec->name);
	bool hardware = !g || g->kind == OP_EVENT_HARDWARE;
	bool pmu = hardware && op_cpu_has_pmu();

	*event = (struct op_event){ .kernel = spec->kernel, .user = spec->user };
	*fell_back = false;
	if (hardware && !pmu && (!g || g->limits.usual_count))
		return needs_pmu(spec->name, g);
	if (!g || (pmu && !takes_mask(g, spec->mask) && op_model_has(spec->name))) {
		*limits = (struct op_event_limits){ .min_count = OP_MODEL_MIN_COUNT,
						    .usual_count = 100003 };
		return op_own_event_encode(spec, event);
	}
	if (!takes_mask(g, spec->mask))
		return op_error_new(EINVAL, "leave the mask empty, or give 0",
				    "event %s has no unit mask or modifier %s here", spec->name,
				    spec->mask);
	*limits = g->limits;
	*fell_back = hardware && !pmu;
	describe(*fell_back ? &generics[TIMER] : g, event);
	return NULL;
}

/* The samples of the timer and of software events are always exact, so p asks nothing of them. */
static op_must_check struct op_error *apply_modifiers(const struct op_spec *spec,
						      struct op_event *event)
{
	if (event->kind != OP_EVENT_HARDWARE)
		return spec->guest == spec->host ?
			       NULL :
			       op_error_new(EINVAL, "leave out G and H",
					    "only a hardware counter can keep guests and the host "
					    "apart, and %s is none",
					    event->name);
	event->exclude_guest = spec->host && !spec->guest;
	event->exclude_host = spec->guest && !spec->host;
	event->precise_min = event->precise_max = spec->precise;
	if (spec->most_precise ||
	    (!spec->precise && !spec->guest && (spec->host || !op_cpu_precision_hides_guests())))
		event->precise_max = OP_PRECISE_MAX;
	return NULL;
}

struct op_error *op_event_lookup(const struct op_spec *spec, struct op_event *event,
				 struct op_event_limits *limits, bool *fell_back)
{
	return find_event(spec, event, limits, fell_back) ?: apply_modifiers(spec, event);
}

struct op_error *op_catalog_load(struct op_catalog *catalog)
{
	bool pmu = op_cpu_has_pmu();

	for (const struct generic_event *g = generics; g < generics_end; g++) {
		struct op_event_info info = {
			.name = g->name,
			.description = g->description,
			.code = code_of(g),
			.min_count = g->limits.min_count,
		};

		/* Skip an event that the CPU model lists too: that entry has the unit masks. */
		if (g->kind != OP_EVENT_HARDWARE || (pmu && !op_model_has(g->name)))
			OP_TRY(op_vec_push(&catalog->events, info));
	}
	return pmu ? op_model_list(catalog) ?: op_own_events_list(catalog) : NULL;
}

bool op_catalog_has(const struct op_catalog *catalog, const char *name)
{
	op_vec_each(info, &catalog->events)
		if (!strcasecmp(info->name, name))
			return true;
	return false;
}

void op_catalog_deinit(struct op_catalog *catalog)
{
	op_vec_each(info, &catalog->events)
		op_vec_deinit(&info->masks);
	op_vec_deinit(&catalog->events);
	op_strings_deinit(&catalog->names);
}
