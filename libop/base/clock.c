// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/base/clock.h"

#include <pthread.h>
#include <string.h>

#include "libop/base/file.h"

static struct op_clock_offsets own_offsets;

/* Parses the line "CLOCK SECONDS NANOSECONDS", in which only the seconds may be negative. */
static bool parse_offset(const char *text, const char *clock, uint64_t *offset)
{
	char *at = strstr(text, clock);

	if (!at)
		return false;
	*offset = (uint64_t)strtoll(at + strlen(clock), &at, 10) * OP_NS_PER_S;
	*offset += strtoull(at, NULL, 10);
	return true;
}

static bool read_offsets(const char *dir, struct op_clock_offsets *out)
{
	struct op_clock_offsets offsets;
	struct stat own;
	char text[128];

	/* The file describes the namespace of future children, which unshare() sets apart. */
	if (!stat(op_short_path("%s/ns/time", dir), &own) &&
	    !op_is_same_file(op_short_path("%s/ns/time_for_children", dir), &own))
		return false;
	op_read_start(op_short_path("%s/timens_offsets", dir), text, sizeof(text));
	if (!parse_offset(text, "monotonic", &offsets.monotonic) ||
	    !parse_offset(text, "boottime", &offsets.boottime))
		return false;
	*out = offsets;
	return true;
}

bool op_read_clock_offsets(uint32_t pid, struct op_clock_offsets *out)
{
	return read_offsets(op_short_path("/proc/%u", pid), out);
}

static void read_own_offsets(void)
{
	int code = errno;

	read_offsets("/proc/self", &own_offsets);
	errno = code;
}

const struct op_clock_offsets *op_own_clock_offsets(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_own_offsets);
	return &own_offsets;
}

uint64_t op_clock_ns(clockid_t clock)
{
	uint64_t offset = clock == CLOCK_MONOTONIC ? op_own_clock_offsets()->monotonic :
			  clock == CLOCK_BOOTTIME  ? op_own_clock_offsets()->boottime :
						     0;
	struct timespec now = { 0 };

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * OP_NS_PER_S + (uint64_t)now.tv_nsec - offset;
}

struct timespec op_deadline_in(uint64_t ns)
{
	ns += op_clock_ns(CLOCK_MONOTONIC) + op_own_clock_offsets()->monotonic;
	return (struct timespec){ .tv_sec = (time_t)(ns / OP_NS_PER_S),
				  .tv_nsec = (long)(ns % OP_NS_PER_S) };
}

static char boot_id[37];

static void read_boot_id(void)
{
	op_read_start("/proc/sys/kernel/random/boot_id", boot_id, sizeof(boot_id));
}

const char *op_boot_id(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_boot_id);
	return boot_id;
}
