// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/event/cpu.h"

#include <glob.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "libop/arch/native.h"
#include "libop/base/file.h"

#define PMUS "/sys/bus/event_source/devices/"

static bool sysfs_has_core_pmu(void)
{
	glob_t found;
	bool has = glob(PMUS OP_CORE_PMU_GLOB, GLOB_NOSORT, NULL, &found) != GLOB_NOMATCH;

	globfree(&found);
	return has;
}

bool op_cpu_has_pmu(void)
{
	const char *forced = getenv(OP_FORCED_MODEL);
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.sample_period = 1 << 30,
		.disabled = 1,
		.exclude_kernel = 1,
	};

	if (forced && *forced)
		return strcmp(forced, OP_CPU_TYPE_TIMER) != 0;
	/* The kernel takes milliseconds to set up its first event, so ask sysfs first. */
	if (!access(PMUS "software", F_OK) && !sysfs_has_core_pmu())
		return false;

	op_auto_close int fd =
		(int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	return fd >= 0 || errno == EACCES;
}

static const char *value_of(const char *info, const char *key)
{
	const char *line = strstr(info, key);

	line = line ? strchr(line, ':') : NULL;
	return line ? line + strspn(line, ": \t") : "";
}

void op_cpu_describe(struct op_cpu *cpu)
{
	struct utsname system = { 0 };
	char info[1024], model[24];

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
	op_read_start(PMUS "cpu/caps/pmu_name", model, sizeof(model));
	model[strcspn(model, "\n")] = '\0';
	snprintf(cpu->type, sizeof(cpu->type), "%s/%s", system.machine, *model ? model : "generic");
}
