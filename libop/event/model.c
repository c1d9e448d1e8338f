// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/event/model.h"

#include <perfmon/pfmlib_perf_event.h>
#include <strings.h>

#include "libop/arch/native.h"
#include "libop/base/search.h"
#include "libop/base/text.h"
#include "libop/event/cpu.h"

struct models {
	pfm_pmu_info_t v[OP_PMUS_MAX];
	size_t n;
};

OP_DEFINE_ORDER(by_most_events, pfm_pmu_info_t, op_cmp(b->nevents, a->nevents))

/* There is one for each kind of core. Intel's architectural events serve only for want of those. */
static void find_models(struct models *models)
{
	models->n = 0;
	if (pfm_initialize() != PFM_SUCCESS)
		return;
	for (int id = PFM_PMU_NONE; id < PFM_PMU_MAX && models->n < OP_PMUS_MAX; id++) {
		pfm_pmu_info_t pmu = { .size = sizeof(pmu) };

		if (pfm_get_pmu_info(id, &pmu) == PFM_SUCCESS && pmu.is_present &&
		    pmu.type == PFM_PMU_TYPE_CORE && pmu.nevents > 0)
			models->v[models->n++] = pmu;
	}
	qsort(models->v, models->n, sizeof(*models->v), by_most_events);
	if (models->n > 1 && models->v[models->n - 1].pmu == PFM_PMU_INTEL_X86_ARCH)
		models->n--;
}

static bool find_model(pfm_pmu_info_t *model)
{
	struct models models;

	find_models(&models);
	if (models.n)
		*model = models.v[0];
	return models.n;
}

const char *op_model_name(void)
{
	pfm_pmu_info_t model;

	return find_model(&model) ? model.desc : NULL;
}

unsigned int op_model_counters(void)
{
	pfm_pmu_info_t model;

	if (!find_model(&model) || model.num_cntrs <= 0)
		return 0;
	return (unsigned int)(model.num_cntrs + op_max(model.num_fixed_cntrs, 0));
}

struct op_error *op_model_force(const char *name)
{
	pfm_terminate();
	if (setenv(OP_FORCED_MODEL, name, 1) < 0)
		return op_error_nomem();
	if (!strcmp(name, OP_CPU_TYPE_TIMER) || op_model_name())
		return NULL;
	return op_error_new(
		EINVAL, "give 'timer' or a libpfm4 model, such as skl, icx or amd64_fam19h_zen3",
		"unknown CPU type '%s'", name);
}

static bool event_at(int index, pfm_event_info_t *info)
{
	*info = (pfm_event_info_t){ .size = sizeof(*info) };
	return index >= 0 && pfm_get_event_info(index, PFM_OS_NONE, info) == PFM_SUCCESS;
}

static bool find_event(const char *name, pfm_pmu_t id, pfm_event_info_t *info)
{
	pfm_pmu_info_t model = { .size = sizeof(model) };

	if (pfm_get_pmu_info(id, &model) != PFM_SUCCESS)
		return false;
	for (int i = model.first_event; event_at(i, info); i = pfm_get_event_next(i))
		if (!strcasecmp(info->name, name))
			return true;
	return false;
}

bool op_model_has(const char *name)
{
	struct models models;
	pfm_event_info_t info;

	find_models(&models);
	for (size_t i = 0; i < models.n; i++)
		if (find_event(name, models.v[i].pmu, &info))
			return true;
	return false;
}

static op_must_check struct op_error *describe(const pfm_event_info_t *from,
					       struct op_event_info *info)
{
	*info = (struct op_event_info){
		.name = from->name,
		.description = from->desc,
		.code = (uint32_t)from->code,
		.min_count = OP_MODEL_MIN_COUNT,
	};

	pfm_event_info_t original;

	/* An alias has the masks of the event that it stands for. */
	if (from->equiv && find_event(from->equiv, from->pmu, &original))
		from = &original;
	for (int i = 0; i < from->nattrs; i++) {
		pfm_event_attr_info_t attr = { .size = sizeof(attr) };

		if (pfm_get_event_attr_info(from->idx, i, PFM_OS_NONE, &attr) == PFM_SUCCESS &&
		    attr.type == PFM_ATTR_UMASK)
			OP_TRY(op_vec_push(&info->masks,
					   (struct op_mask_info){ .name = attr.name,
								  .description = attr.desc,
								  .value = attr.code,
								  .is_default = attr.is_dfl }));
	}
	return NULL;
}

struct op_error *op_model_list(struct op_catalog *catalog)
{
	struct models models;
	pfm_event_info_t info;

	find_models(&models);
	for (size_t m = 0; m < models.n; m++) {
		for (int i = models.v[m].first_event; event_at(i, &info);
		     i = pfm_get_event_next(i)) {
			if (m && op_catalog_has(catalog, info.name))
				continue;
			OP_TRY(op_vec_resize(&catalog->events, catalog->events.n + 1));
			OP_TRY(describe(&info, &catalog->events.v[catalog->events.n - 1]));
		}
	}
	return NULL;
}

/* Appends @mask in libpfm4's syntax. A number is one of the event's masks, or a sum of them. */
static bool put_mask(struct op_buffer *to, const struct op_event_info *info, const char *mask,
		     struct op_event *event)
{
	uint64_t value = 0, covered = 0;
	bool numeric = op_parse_u64(mask, 0, &value);

	op_vec_each(m, &info->masks) {
		if (numeric ? m->value == value : !strcasecmp(m->name, mask)) {
			snprintf(event->mask_description, sizeof(event->mask_description), "%s",
				 m->description);
			op_put_format(to, ":%s", m->name);
			return true;
		}
		if (!(m->value & ~value))
			covered |= m->value;
	}
	/* Scripts write 0 to ask for the default mask. */
	if (value)
		op_put_format(to, ":0x%llx", (unsigned long long)value);
	return numeric && covered == value;
}

static op_must_check struct op_error *bad_mask(const struct op_event_info *info, const char *mask)
{
	op_auto_buffer struct op_buffer cure = { 0 };

	op_put_text(&cure, info->masks.n ? "its masks are" : "leave the mask empty");
	op_vec_each(m, &info->masks)
		op_put_format(&cure, "%s %s", m == info->masks.v ? "" : ",", m->name);
	return op_error_new(EINVAL, op_buffer_text(&cure), "event %s %s%s", info->name,
			    *mask ? "cannot take the unit mask " : "needs a unit mask", mask);
}

static op_must_check struct op_error *encode(const char *model, const struct op_event_info *info,
					     const char *base, const struct op_spec *spec,
					     struct op_event *event)
{
	op_auto_buffer struct op_buffer request = { 0 };
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t arg = { .attr = &attr, .size = sizeof(arg) };
	struct op_spec copy = *spec;

	op_put_format(&request, "%s::%s", model, base);
	for (char *rest = *copy.mask ? copy.mask : NULL; rest;)
		if (!put_mask(&request, info, strsep(&rest, "+"), event))
			return bad_mask(info, spec->mask);
	OP_TRY(op_buffer_error(&request));

	int result = pfm_get_os_event_encoding(request.data, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT,
					       &arg);

	if (result == PFM_ERR_UMASK || result == PFM_ERR_FEATCOMB)
		return bad_mask(info, spec->mask);
	if (result != PFM_SUCCESS)
		return op_error_new(EINVAL, "see 'ophelp'", "cannot encode event %s: %s",
				    request.data, pfm_strerror(result));
	event->kind = OP_EVENT_HARDWARE;
	snprintf(event->name, sizeof(event->name), "%s", info->name);
	snprintf(event->description, sizeof(event->description), "%s", info->description);
	event->perf_type = attr.type;
	event->perf_config = attr.config;
	event->perf_config1 = attr.config1;
	event->perf_config2 = attr.config2;
	event->code = op_raw_event_code(attr.config);
	event->unit_mask = op_raw_event_unit_mask(attr.config);
	return NULL;
}

static op_must_check struct op_error *encode_for(const pfm_pmu_info_t *model,
						 const pfm_event_info_t *found,
						 const struct op_spec *spec, struct op_event *event)
{
	struct op_event_info info;
	struct op_error *err = describe(found, &info);
	const char *base = found->equiv && info.masks.n ? found->equiv : found->name;

	err = err ?: encode(model->name, &info, base, spec, event);
	op_vec_deinit(&info.masks);
	return err;
}

struct op_error *op_model_encode(const struct op_spec *spec, struct op_event *event,
				 struct op_model_encodings *out)
{
	struct op_error *refusal = NULL;
	struct models models;
	pfm_event_info_t found;

	find_models(&models);
	*out = (struct op_model_encodings){
		.is_for_all = models.n == 1 && !op_starts_with(models.v[0].name, "arm_")
	};
	for (size_t i = 0; i < models.n; i++) {
		struct op_event made = *event;

		if (!find_event(spec->name, models.v[i].pmu, &found))
			continue;

		/* A unit mask may exist on only one kind of core. */
		struct op_error *err = encode_for(&models.v[i], &found, spec, &made);

		refusal = op_error_first(refusal, err);
		if (err)
			continue;
		if (!out->n)
			*event = made;
		out->v[out->n++] = (struct op_encoding){ .pmu_type = made.perf_type,
							 .config = made.perf_config,
							 .config1 = made.perf_config1,
							 .config2 = made.perf_config2 };
	}
	if (!out->n)
		return refusal;
	op_error_destroy(refusal);
	return NULL;
}
