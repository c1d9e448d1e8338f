// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/legacy/machine.h"

#include <elf.h>

#include "libop/base/text.h"

enum {
	ABSENT = -1,
	TIMER_TYPE = 4
};

/* OProfile renumbered its CPU types in 1.0, so each has a number before and since. */
static const struct {
	int before, since;
	const char *type, *name;
} cpus[] = {
	{ 0, 0, "i386/ppro", "Pentium Pro" },
	{ 1, 1, "i386/pii", "PII" },
	{ 2, 2, "i386/piii", "PIII" },
	{ 3, 3, "i386/athlon", "Athlon" },
	{ TIMER_TYPE, TIMER_TYPE, "timer", "CPU with timer interrupt" },
	{ 5, ABSENT, "rtc", "CPU with RTC device" },
	{ 6, 5, "i386/p4", "P4 / Xeon" },
	{ 11, 7, "i386/p4-ht", "P4 / Xeon with 2 hyper-threads" },
	{ 10, 6, "x86-64/hammer", "AMD64 processors" },
	{ 38, 30, "i386/core", "Core Solo / Duo" },
	{ 40, 32, "i386/core_2", "Core 2" },
	{ 44, 35, "x86-64/family10", "AMD64 family10" },
	{ 52, 41, "i386/arch_perfmon", "Intel Architectural Perfmon" },
	{ 56, 44, "i386/core_i7", "Intel Core/i7" },
	{ 57, 45, "i386/atom", "Intel Atom" },
	{ 59, 47, "i386/nehalem", "Intel Nehalem microarchitecture" },
	{ 66, 54, "i386/westmere", "Intel Westmere microarchitecture" },
	{ 69, 57, "i386/sandybridge", "Intel Sandy Bridge microarchitecture" },
	{ 75, 63, "i386/ivybridge", "Intel Ivy Bridge microarchitecture" },
	{ 79, 67, "i386/haswell", "Intel Haswell microarchitecture" },
	{ 81, 69, "x86-64/generic", "AMD64 generic" },
	{ ABSENT, 77, "i386/broadwell", "Intel Broadwell microarchitecture" },
	{ ABSENT, 80, "i386/skylake", "Intel Skylake microarchitecture" },
};

/* An event matches if its name starts with one of these. */
static const struct {
	const char *name, *description;
} events[] = {
	{ "CPU_CLK_UNHALTED", "cycles in which the CPU ran" },
	{ "GLOBAL_POWER_EVENTS", "cycles in which the CPU ran" },
	{ "UNHALTED_REFERENCE_CYCLES", "cycles of the reference clock in which the CPU ran" },
	{ "INST_RETIRED", "instructions completed" },
	{ "LLC_MISSES", "requests that missed the last-level cache" },
	{ "LLC_REFS", "requests to the last-level cache" },
	{ "BR_INST_RETIRED", "branches completed" },
	{ "BR_MISS_PRED_RETIRED", "branches that were predicted wrongly" },
	{ "RTC_INTERRUPTS", "ticks of the real-time clock" },
};

void op_legacy_describe_cpu(const struct op_legacy_file *file, struct op_origin *origin)
{
	origin->cpu_khz = (uint64_t)(file->mhz * 1000 + 0.5);
	origin->cpu_type = "unknown";
	origin->cpu_name = "unknown processor";
	for (size_t i = 0; i < OP_ARRAY_SIZE(cpus); i++) {
		int type = file->version < OP_LEGACY_VERSION_1_0 ? cpus[i].before : cpus[i].since;

		if (type != ABSENT && file->cpu_type == (uint32_t)type) {
			origin->cpu_type = cpus[i].type;
			origin->cpu_name = cpus[i].name;
		}
	}
}

uint16_t op_legacy_machine(const struct op_legacy_file *file)
{
	struct op_origin origin;

	op_legacy_describe_cpu(file, &origin);
	if (op_starts_with(origin.cpu_type, "i386/") || op_starts_with(origin.cpu_type, "x86-64/"))
		return EM_X86_64;
	return EM_NONE;
}

void op_legacy_describe_event(const struct op_legacy_name *name, const struct op_legacy_file *file,
			      struct op_event *event)
{
	const char *description = "a hardware event";

	*event = (struct op_event){
		.kind = file->cpu_type == TIMER_TYPE ? OP_EVENT_TIMER : OP_EVENT_HARDWARE,
		.count = name->count,
		.unit_mask = name->unit_mask,
		.code = file->event_code,
		.kernel = true,
		.user = true,
		/* The timer's rate was not recorded; most kernels ticked every millisecond. */
		.period = name->count ?: OP_NS_PER_MS,
	};
	for (size_t i = 0; i < OP_ARRAY_SIZE(events); i++)
		if (op_starts_with(name->event, events[i].name))
			description = events[i].description;
	snprintf(event->name, sizeof(event->name), "%s", name->event);
	snprintf(event->description, sizeof(event->description), "%s", description);
}
