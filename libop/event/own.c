// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/event/own.h"

#include <ctype.h>
#include <linux/perf_event.h>

#include "libop/arch/native.h"
#include "libop/base/file.h"
#include "libop/base/search.h"
#include "libop/event/model.h"
#include "libop/event/pmu.h"

#define LISTED_DESCRIPTION "An event that the kernel lists for this processor"

static void capitalize(char *to, const char *name)
{
	snprintf(to, OP_EVENT_NAME_MAX, "%.*s", OP_EVENT_NAME_MAX - 1, name);
	for (; *to; to++)
		*to = (char)toupper((unsigned char)*to);
}

static bool find_listed(const struct op_pmu *pmu, const struct op_spec *spec, uint64_t *config)
{
	return !spec->mask[strspn(spec->mask, "0x")] && op_pmu_event(pmu, spec->name, config);
}

/* A model whose PMU libpfm4 cannot name has the raw type, and is that of the first CPU. */
static bool find_encoding(const struct op_pmus *pmus, const struct op_pmu *pmu,
			  const struct op_model_encodings *known, const struct op_spec *spec,
			  struct op_encoding *out)
{
	bool has_raw = false;

	for (size_t i = 0; i < pmus->n; i++)
		has_raw |= pmus->v[i].type == PERF_TYPE_RAW;
	for (const struct op_encoding *e = known->v; e < known->v + known->n; e++) {
		if (known->is_for_all || e->pmu_type == pmu->type ||
		    (e->pmu_type == PERF_TYPE_RAW && !has_raw && pmu == pmus->v)) {
			*out = *e;
			out->pmu_type = pmu->type;
			return true;
		}
	}
	*out = (struct op_encoding){ .pmu_type = pmu->type };
	return find_listed(pmu, spec, &out->config);
}

static void describe_listed(const struct op_spec *spec, const struct op_encoding *encoding,
			    struct op_event *event)
{
	event->kind = OP_EVENT_HARDWARE;
	capitalize(event->name, spec->name);
	snprintf(event->description, sizeof(event->description), LISTED_DESCRIPTION);
	event->perf_type = encoding->pmu_type;
	event->perf_config = encoding->config;
	event->code = op_raw_event_code(encoding->config);
}

struct op_error *op_own_event_encode(const struct op_spec *spec, struct op_event *event)
{
	op_auto_pmus struct op_pmus pmus = { 0 };
	struct op_model_encodings known;

	OP_TRY(op_model_encode(spec, event, &known));
	op_pmus_read(&pmus);
	for (const struct op_pmu *pmu = pmus.v; pmu < pmus.v + pmus.n; pmu++)
		event->n_encodings += find_encoding(&pmus, pmu, &known, spec,
						    &event->encodings[event->n_encodings]);
	if (!known.n && !event->n_encodings)
		return op_error_new(ENOENT, "'ophelp' lists the events of this machine",
				    "unknown event %s%s%s", spec->name, *spec->mask ? ":" : "",
				    spec->mask);
	if (!known.n)
		describe_listed(spec, event->encodings, event);
	if (!op_pmus_are_hybrid(&pmus))
		event->n_encodings = 0;
	return NULL;
}

static op_must_check struct op_error *list_pmu(struct op_catalog *catalog, const struct op_pmu *pmu)
{
	op_auto_closedir DIR *dir = opendir(op_short_path(OP_PMU_DIR "%s/events", pmu->name));
	char name[OP_EVENT_NAME_MAX];
	uint64_t config;

	for (const struct dirent *entry; dir && (entry = op_next_entry(dir));) {
		if (op_is_generic_event(entry->d_name) || op_catalog_has(catalog, entry->d_name) ||
		    !op_pmu_event(pmu, entry->d_name, &config))
			continue;
		capitalize(name, entry->d_name);

		const struct op_event_info info = {
			.name = op_strings_add(&catalog->names, name),
			.description = LISTED_DESCRIPTION,
			.code = op_raw_event_code(config),
			.min_count = OP_MODEL_MIN_COUNT,
		};

		OP_TRY_ALLOC(info.name);
		OP_TRY(op_vec_push(&catalog->events, info));
	}
	return NULL;
}

OP_DEFINE_ORDER(by_code, struct op_event_info, op_cmp(a->code, b->code))

struct op_error *op_own_events_list(struct op_catalog *catalog)
{
	op_auto_pmus struct op_pmus pmus = { 0 };
	size_t first = catalog->events.n;

	op_pmus_read(&pmus);
	for (size_t i = 0; i < pmus.n; i++)
		OP_TRY(list_pmu(catalog, &pmus.v[i]));
	qsort(catalog->events.v + first, catalog->events.n - first, sizeof(*catalog->events.v),
	      by_code);
	return NULL;
}
