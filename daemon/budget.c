// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/budget.h"

#include "libop/base/cleanup.h"

#define WINDOW_NS OP_NS_PER_S

enum {
	DIVISOR_MAX = 256,
	/* One costly window, as when a large symbol table is read, proves little. */
	STEP_MAX = 8
};

void op_budget_init(struct op_budget *budget, uint32_t ppm, uint32_t n_cpus)
{
	*budget = (struct op_budget){ .allowed = 1e-6 * ppm * n_cpus, .divisor = 1 };
}

uint32_t op_budget_check(struct op_budget *budget, uint64_t now, uint64_t cpu_ns)
{
	if (budget->allowed <= 0 || now - budget->since < WINDOW_NS)
		return budget->divisor;

	double used =
		(double)(cpu_ns - budget->cpu_ns) / (double)(now - budget->since) / budget->allowed;
	uint32_t divisor = budget->divisor;

	/* Aim at three quarters of the budget, and change nothing between a half and the whole. */
	if (budget->since && (used > 1 || used < 0.5)) {
		double factor = op_max(op_min(used / 0.75, (double)STEP_MAX), 1.0 / STEP_MAX);

		divisor = (uint32_t)(divisor * factor + (used > 1 ? 0.999 : 0.5));
	}
	budget->divisor = op_max(op_min(divisor, (uint32_t)DIVISOR_MAX), 1U);
	budget->since = now;
	budget->cpu_ns = cpu_ns;
	return budget->divisor;
}
