/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The processor that this runs on. */
#ifndef OP_EVENT_CPU_H
#define OP_EVENT_CPU_H

#include <stdbool.h>
#include <stdint.h>

#define OP_CPU_TYPE_TIMER "timer"
/* libpfm4 takes the model that this variable names for the one present, and so do we. */
#define OP_FORCED_MODEL "LIBPFM_FORCE_PMU"

struct op_cpu {
	char name[128]; /* for people */
	char type[96]; /* for programs: "x86_64/skylake"; "timer" if there is no PMU */
	uint64_t khz; /* 0 if unknown */
};

void op_cpu_describe(struct op_cpu *cpu);
/* Whether the kernel has hardware counters to offer. */
bool op_cpu_has_pmu(void);

#endif
