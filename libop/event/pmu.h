/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The PMUs of the processor's cores, as sysfs shows them. Each kind of core has its own. */
#ifndef OP_EVENT_PMU_H
#define OP_EVENT_PMU_H

#include "libop/base/ids.h"
#include "libop/event/event.h"

#define OP_PMU_DIR "/sys/bus/event_source/devices/"

struct op_pmu {
	char name[64];
	uint32_t type;
	/* It is empty if the PMU serves all. Some kernels leave out those that are offline. */
	struct op_ids cpus;
};

/* They are in the order of their first CPUs. */
struct op_pmus {
	struct op_pmu v[OP_PMUS_MAX];
	size_t n;
};

/*
 * Replaces the contents of @pmus, which may be zeroed. It finds none if sysfs cannot be read, and
 * at most OP_PMUS_MAX, each with a list of CPUs of up to 4,095 bytes.
 */
void op_pmus_read(struct op_pmus *pmus);
void op_pmus_deinit(struct op_pmus *pmus);
#define op_auto_pmus op_cleanup(op_pmus_deinit)

static inline bool op_pmus_are_hybrid(const struct op_pmus *pmus)
{
	return pmus->n > 1;
}

/* The PMU to name when an event is opened on @cpu, or NULL if the kernel needs no telling. */
const struct op_pmu *op_pmu_of_cpu(const struct op_pmus *pmus, uint32_t cpu);

/* Parses the line of an event's file, if it is a plain number such as "event=0x11". */
bool op_pmu_parse_event(const char *line, uint64_t *config);
/* Finds an event that the PMU lists by a plain number, as Arm's do. @name is in any case. */
bool op_pmu_event(const struct op_pmu *pmu, const char *name, uint64_t *config);

#endif
