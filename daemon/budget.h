/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps the daemon's cost within --max-overhead, by choosing how much to slow sampling down. */
#ifndef OP_DAEMON_BUDGET_H
#define OP_DAEMON_BUDGET_H

#include <stdint.h>

struct op_budget {
	double allowed; /* CPU seconds per second; 0 for no limit */
	uint64_t since, cpu_ns; /* monotonic time and CPU time at the start of the window */
	/* The configured sampling rate is divided by this. */
	uint32_t divisor;
};

/* @ppm is the allowed share of the CPU time of all @n_cpus, in parts per million. */
void op_budget_init(struct op_budget *budget, uint32_t ppm, uint32_t n_cpus);
/* Returns the divisor to use from now on, given the daemon's total CPU time so far. */
uint32_t op_budget_check(struct op_budget *budget, uint64_t now, uint64_t cpu_ns);

#endif
