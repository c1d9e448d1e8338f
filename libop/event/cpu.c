// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/event/cpu.h"

#include <string.h>
#include <sys/utsname.h>

#include "libop/base/file.h"
#include "libop/event/open.h"

bool op_cpu_has_pmu(void)
{
	static const struct op_event cycles = { .kind = OP_EVENT_HARDWARE,
						.perf_type = PERF_TYPE_HARDWARE,
						.perf_config = PERF_COUNT_HW_CPU_CYCLES };
	const char *forced = getenv(OP_FORCED_MODEL);
	op_auto_pmus struct op_pmus pmus = { 0 };
	struct perf_event_attr attr = {
		.sample_period = 1 << 30,
		.disabled = 1,
		.exclude_kernel = 1,
	};

	if (forced && *forced)
		return strcmp(forced, OP_CPU_TYPE_TIMER) != 0;
	/* The kernel takes milliseconds to set up its first event, so ask sysfs first. */
	op_pmus_read(&pmus);
	if (!access(OP_PMU_DIR "software", F_OK) && !pmus.n)
		return false;

	op_auto_close int fd = op_event_open(&cycles, attr, &(struct op_event_place){ .cpu = -1 });

	return fd >= 0 || errno == EACCES;
}

bool op_cpu_precision_hides_guests(void)
{
	return op_read_number("/sys/module/kvm_intel/refcnt", 0) > 0;
}

static const char *value_of(const char *info, const char *key)
{
	const char *line = strstr(info, key);

	line = line ? strchr(line, ':') : NULL;
	return line ? line + strspn(line, ": \t") : "";
}

/* Intel's PMUs tell their model, and Arm's are named after it. */
static void name_pmu(char *name, size_t size)
{
	op_auto_pmus struct op_pmus pmus = { 0 };

	op_pmus_read(&pmus);
	op_read_start(op_short_path(OP_PMU_DIR "%s/caps/pmu_name", pmus.v[0].name), name, size);
	name[strcspn(name, "\n")] = '\0';
	if (!*name)
		snprintf(name, size, "%s", pmus.v[0].cpus.n ? pmus.v[0].name : "generic");
}

void op_cpu_describe(struct op_cpu *cpu)
{
	struct utsname system = { 0 };
	char info[1024], model[64];

	uname(&system);
	/* Reading all of this file is slow on a large machine. */
	op_read_start("/proc/cpuinfo", info, sizeof(info));

	const char *name = value_of(info, "\nmodel name");

	if (!*name)
		name = system.machine;
	snprintf(cpu->name, sizeof(cpu->name), "%.*s", (int)strcspn(name, "\n"), name);
	/* "cpu MHz" is the current speed, which on an idle machine is far too low. */
	cpu->khz = (uint64_t)op_read_number(
		"/sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq",
		(int64_t)(1000 * strtod(value_of(info, "\ncpu MHz"), NULL)));
	if (!op_cpu_has_pmu()) {
		snprintf(cpu->type, sizeof(cpu->type), OP_CPU_TYPE_TIMER);
		return;
	}
	name_pmu(model, sizeof(model));
	snprintf(cpu->type, sizeof(cpu->type), "%.31s/%s", system.machine, model);
}
