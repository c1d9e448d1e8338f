// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/budget.h"

#include "libop/base/cleanup.h"

#define WINDOW_NS OP_NS_PER_S
#define WARN_EVERY_NS (600 * OP_NS_PER_S)
/* With fixed costs above this share of the budget, hardly any samples could be kept within it. */
#define FIXED_MAX 0.9

enum {
	DIVISOR_MAX = 256,
	/* One costly window, as when a large symbol table is read, proves little. */
	STEP_MAX = 8,
	UNMET_WINDOWS_MIN = 2
};

void op_budget_init(struct op_budget *budget, uint32_t ppm, uint32_t n_cpus)
{
	*budget = (struct op_budget){ .allowed = 1e-6 * ppm * n_cpus,
				      .n_cpus = n_cpus,
				      .divisor = 1 };
}

static void end_window(struct op_budget *budget, uint64_t length, uint64_t cpu_ns,
		       uint64_t fixed_ns)
{
	budget->used = (double)cpu_ns / (double)length / budget->allowed;
	budget->fixed = (double)op_min(fixed_ns, cpu_ns) / (double)length / budget->allowed;

	bool is_hopeless = budget->fixed > FIXED_MAX;
	/*
	 * Samples get what the fixed costs leave. If that is nothing, they are thinned only while
	 * that saves a real part of the whole.
	 */
	double share = is_hopeless ? op_max(1.0, budget->fixed / 2) : 1 - budget->fixed;
	double used = (budget->used - budget->fixed) / share;

	if (budget->used > 1 && (is_hopeless || budget->divisor == DIVISOR_MAX)) {
		budget->n_unmet++;
		budget->unmet_ns += length;
	} else {
		budget->n_unmet = 0;
		budget->unmet_ns = 0;
	}
	/* Aim at three quarters of their share, and change nothing between a half and the whole. */
	if (used > 1 || used < 0.5) {
		double factor = op_max(op_min(used / 0.75, (double)STEP_MAX), 1.0 / STEP_MAX);
		uint32_t divisor = (uint32_t)(budget->divisor * factor + (used > 1 ? 0.999 : 0.5));

		budget->divisor = op_max(op_min(divisor, (uint32_t)DIVISOR_MAX), 1U);
	}
}

uint32_t op_budget_check(struct op_budget *budget, uint64_t now, uint64_t cpu_ns, uint64_t fixed_ns)
{
	if (budget->allowed <= 0 || now - budget->since < WINDOW_NS)
		return budget->divisor;
	if (budget->since)
		end_window(budget, now - budget->since, cpu_ns - budget->cpu_ns,
			   fixed_ns - budget->fixed_ns);
	budget->since = now;
	budget->cpu_ns = cpu_ns;
	budget->fixed_ns = fixed_ns;
	return budget->divisor;
}

static void warn(const struct op_budget *budget, const struct op_notices *notices)
{
	double percent = 100 * budget->allowed / budget->n_cpus;

	if (budget->fixed > FIXED_MAX)
		op_warnf(
			notices, EBUSY, OP_BUDGET_CURE,
			"--max-overhead=%g cannot be met: the daemon takes %.2g%%, of which %.2g%% "
			"is not for samples but for following forks, mappings and other events",
			percent, budget->used * percent, budget->fixed * percent);
	else
		op_warnf(notices, EBUSY, "raise it, or lower --frequency",
			 "--max-overhead=%g cannot be met: the daemon takes %.2g%% even at 1/%d of "
			 "the rate",
			 percent, budget->used * percent, DIVISOR_MAX);
}

uint64_t op_budget_report(struct op_budget *budget, const struct op_notices *notices)
{
	uint64_t ns = budget->unmet_ns;

	if (budget->n_unmet < UNMET_WINDOWS_MIN || !ns)
		return 0;
	if (!budget->warned_at || budget->since - budget->warned_at >= WARN_EVERY_NS) {
		budget->warned_at = budget->since;
		warn(budget, notices);
	}
	budget->unmet_ns = 0;
	return ns;
}
