// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/module/precision.h"

#include "libop/base/cleanup.h"
#include "libop/event/open.h"

bool op_module_wants_precision(const struct op_source_config *config)
{
	bool any = false;

	for (uint32_t i = 0; i < config->n_events; i++) {
		if (config->events[i].kind == OP_EVENT_HARDWARE && !config->events[i].precise_max)
			return false;
		any |= config->events[i].precise_max;
	}
	return any;
}

/* The driver does not tell which level it got, so the same event is tried here on each PMU. */
static op_must_check struct op_error *try_precision(const struct op_event *event)
{
	const struct perf_event_attr attr = { .sample_period = INT32_MAX,
					      .disabled = 1,
					      .exclude_kernel = !event->kernel,
					      .exclude_user = !event->user };
	op_auto_pmus struct op_pmus pmus = { 0 };

	op_pmus_read(&pmus);
	for (size_t i = 0; i < op_max(pmus.n, (size_t)1); i++) {
		uint32_t cpu = pmus.v[i].cpus.n ? pmus.v[i].cpus.v[0] : 0;
		op_auto_close int fd =
			op_event_open(event, attr,
				      &(struct op_event_place){ .cpu = (int)cpu,
								.pmu = op_pmu_of_cpu(&pmus, cpu) });

		if (fd < 0 && errno != ENOENT)
			return op_event_precision_error(event, errno);
	}
	return NULL;
}

struct op_error *op_module_check_precision(const struct op_source_config *config,
					   bool run_is_precise)
{
	unsigned int highest = run_is_precise ? OP_PRECISE_MAX : 0;

	for (const struct op_event *event = config->events;
	     event < config->events + config->n_events; event++) {
		if (event->precise_min > highest)
			return op_error_new(
				EOPNOTSUPP, "use --source=perf",
				"the driver cannot sample %s that precisely in this run",
				event->name);
		if (event->precise_min)
			OP_TRY(try_precision(event));
		/* Only the driver's first hardware counter tries the highest level. */
		if (event->kind == OP_EVENT_HARDWARE)
			highest = op_min(highest, OP_PRECISE_MAX - 1U);
	}
	return NULL;
}
