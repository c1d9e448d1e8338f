/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Describes the processor of this machine. */
#ifndef OP_EVENT_CPU_H
#define OP_EVENT_CPU_H

#include <stdbool.h>
#include <stdint.h>

#define OP_CPU_TYPE_TIMER "timer"
/* This environment variable overrides the detected model, for libpfm4 and for us. */
#define OP_FORCED_MODEL "LIBPFM_FORCE_PMU"

/* The speed of a processor that does not tell its own. */
#define OP_ASSUMED_KHZ 2000000

static inline double op_nominal_cycle_ns(uint64_t khz)
{
	return 1e6 / (double)(khz ?: OP_ASSUMED_KHZ);
}

struct op_cpu {
	char name[128]; /* the model name, for display */
	char type[96]; /* such as "x86_64/skylake", or "timer" if there is no PMU */
	uint64_t khz; /* 0 if unknown */
};

void op_cpu_describe(struct op_cpu *cpu);
/* Whether the kernel has hardware counters to offer. */
bool op_cpu_has_pmu(void);
/* Whether KVM has guests now on an Intel processor, whose precise counters stop inside them. */
bool op_cpu_precision_hides_guests(void);

#endif
