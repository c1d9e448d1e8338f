// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/perf/sentinel.h"

#include <unistd.h>

#include "daemon/source/perf/ring.h"

int op_perf_sentinel_open(uint32_t cpu)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
		.exclude_kernel = 1,
	};

	return op_perf_event_open(&attr, -1, cpu, 0);
}

static uint64_t running_ns(int sentinel)
{
	struct {
		uint64_t count, running_ns;
	} values;

	return read(sentinel, &values, sizeof(values)) > 0 ? values.running_ns : 0;
}

bool op_perf_sentinel_is_running(int sentinel)
{
	if (sentinel < 0)
		return false;

	uint64_t before = running_ns(sentinel);

	for (int tries = 0; tries < 3; tries++)
		if (running_ns(sentinel) != before)
			return true;
	return false;
}
