/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps the daemon's cost within --max-overhead, by choosing how much to slow sampling down. */
#ifndef OP_DAEMON_BUDGET_H
#define OP_DAEMON_BUDGET_H

#include <stdbool.h>
#include <stdint.h>

#include "libop/base/error.h"

#define OP_BUDGET_CURE "raise it, or record fewer processes with --pid or --cgroup"

struct op_budget {
	double allowed; /* CPU seconds per second; 0 for no limit */
	uint32_t n_cpus;
	uint64_t since, cpu_ns, fixed_ns; /* the arguments of the check that began the window */
	/* The configured sampling rate is divided by this. */
	uint32_t divisor;
	/* The costs in the last window, as multiples of the budget. */
	double used, fixed;
	uint32_t n_unmet; /* windows in a row in which no rate could meet the budget */
	uint64_t unmet_ns; /* their time, as far as it has not been reported */
	uint64_t warned_at; /* 0 if the budget could always be met */
};

/* @ppm is the allowed share of the CPU time of all @n_cpus, in parts per million. */
void op_budget_init(struct op_budget *budget, uint32_t ppm, uint32_t n_cpus);
/*
 * Returns the divisor to use from now on. @cpu_ns is the daemon's CPU time so far, and @fixed_ns is
 * the part of it that does not depend on the sampling rate.
 */
uint32_t op_budget_check(struct op_budget *budget, uint64_t now, uint64_t cpu_ns,
			 uint64_t fixed_ns);
/* Returns for how long the budget could not be met since the last call, and warns now and then. */
uint64_t op_budget_report(struct op_budget *budget, const struct op_notices *notices);

#endif
