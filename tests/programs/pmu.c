// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A library to preload, which stands in for a PMU. Every hardware event becomes the kernel's timer,
 * so it counts one for each nanosecond. The environment adds the ways of real ones:
 *
 *   PMU_LOG=FILE         gets "TYPE CONFIG CPU PRECISE_IP EXCLUDE_GUEST" for each event that opens
 *   PMU_ROOT=DIR         its files replace those of /sys with the same path
 *   PMU_FAULTS=1         page faults are counted instead, so the kernel varies the period
 *   PMU_HYBRID=new|old   CPU 0 has the PMU of type 4 or PMU_BIG, and CPU 1 that of type 10; an old
 *                        kernel cannot be told the PMU of a generic event
 *   PMU_LACKS=CPU        that CPU has no events, as when it is offline
 *   PMU_TURNS=N          read() says that each event had a counter for one part in N of its time
 *   PMU_STALL=NS         read() says that each event got its counter this much too late, once
 *   PMU_SLOW=US          every seventh read() begins this much later, as if it were preempted
 *   PMU_FORGETS=1        read() leaves out the time without a counter, as it may after an exit
 *   PMU_PRECISE=N        higher levels are refused
 *   PMU_HOST_ONLY=1      an event must exclude guests
 *   PMU_SKID=1           samples of user mode also land in the kernel
 *   PMU_MAX_RATE=HZ      a change to a higher frequency is refused
 *   PMU_GUEST=1          every other sample is of a guest
 *   PMU_EXACT=ADDRESS    each sample of user mode has this address, with its interrupt's registers
 */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REAL(name) ((typeof(&(name)))dlsym(RTLD_NEXT, #name))

enum {
	FDS = 4096,
	RINGS = 1024,
	SMALL_TYPE = 10
};

static struct perf_event_attr events[FDS]; /* the size is 0 unless it is a hardware event's */
static bool is_perf[FDS];
static struct perf_event_attr sampled;

/* The kernel's rings cannot be written to, so the program is given copies. */
static struct ring {
	struct perf_event_mmap_page *real, *copy;
	size_t size;
} rings[RINGS];
static int n_rings;

static long setting(const char *name, long otherwise)
{
	const char *value = getenv(name);

	return value ? strtol(value, NULL, 0) : otherwise;
}

static bool is_hardware(int fd)
{
	return fd >= 0 && fd < FDS && events[fd].size;
}

/* Applies a hybrid kernel's rules, and returns an errno. A task's event counts on its PMU's CPU. */
static int choose_pmu(const struct perf_event_attr *attr, int *cpu)
{
	const char *hybrid = getenv("PMU_HYBRID");
	uint32_t type =
		attr->type == PERF_TYPE_HARDWARE ? (uint32_t)(attr->config >> 32) : attr->type;
	int own = type == SMALL_TYPE;

	if (!hybrid || (!type && *cpu >= 0))
		return 0;
	if ((attr->type == PERF_TYPE_HARDWARE && type && !strcmp(hybrid, "old")) ||
	    (*cpu >= 0 && *cpu != own))
		return ENOENT;
	*cpu = own;
	return 0;
}

static int refusal(const struct perf_event_attr *attr, int *cpu)
{
	if (*cpu == setting("PMU_LACKS", -2) || choose_pmu(attr, cpu))
		return ENOENT;
	if (attr->precise_ip > setting("PMU_PRECISE", 3) ||
	    (setting("PMU_HOST_ONLY", 0) && !attr->exclude_guest))
		return EOPNOTSUPP;
	return 0;
}

static void log_event(const struct perf_event_attr *attr, int cpu)
{
	FILE *log = getenv("PMU_LOG") ? fopen(getenv("PMU_LOG"), "ae") : NULL;

	if (!log)
		return;
	fprintf(log, "%u %#llx %d %u %u\n", attr->type, attr->config, cpu,
		(unsigned int)attr->precise_ip, (unsigned int)attr->exclude_guest);
	fclose(log);
}

static long open_event(const struct perf_event_attr *asked, long *args)
{
	struct perf_event_attr attr = *asked;
	bool hardware = attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_RAW ||
			attr.type == SMALL_TYPE || attr.type == setting("PMU_BIG", -1);
	int cpu = (int)args[2];

	if (hardware) {
		errno = refusal(&attr, &cpu);
		if (errno)
			return -1;
		attr.type = PERF_TYPE_SOFTWARE;
		attr.config = setting("PMU_FAULTS", 0) ? PERF_COUNT_SW_PAGE_FAULTS :
							 PERF_COUNT_SW_CPU_CLOCK;
		attr.exclude_kernel &= !setting("PMU_SKID", 0);
	}

	long fd = REAL(syscall)(SYS_perf_event_open, &attr, args[1], cpu, args[3], args[4]);

	if (fd < 0 || fd >= FDS)
		return fd;
	is_perf[fd] = true;
	events[fd] = hardware ? *asked : (struct perf_event_attr){ 0 };
	if (hardware && asked->sample_type)
		sampled = *asked;
	if (hardware)
		log_event(asked, cpu);
	return fd;
}

long syscall(long number, ...)
{
	long args[6];
	va_list list;

	va_start(list, number);
	for (int i = 0; i < 6; i++)
		args[i] = va_arg(list, long);
	va_end(list);
	if (number == SYS_perf_event_open)
		return open_event((const void *)args[0], args);
	return REAL(syscall)(number, args[0], args[1], args[2], args[3], args[4], args[5]);
}

int close(int fd)
{
	if (fd >= 0 && fd < FDS)
		events[fd].size = is_perf[fd] = 0;
	return REAL(close)(fd);
}

ssize_t read(int fd, void *to, size_t size)
{
	static unsigned int n;

	if (is_hardware(fd) && getenv("PMU_SLOW") && ++n % 7 == 0)
		usleep(setting("PMU_SLOW", 0));

	ssize_t got = REAL(read)(fd, to, size);
	uint64_t *values = to;

	if (got > 0 && is_hardware(fd)) {
		values[0] /= setting("PMU_TURNS", 1);
		values[2] /= setting("PMU_TURNS", 1);
		values[2] -= MIN(values[2], (uint64_t)setting("PMU_STALL", 0));
		if (setting("PMU_FORGETS", 0))
			values[1] = values[2];
	}
	return got;
}

int ioctl(int fd, unsigned long request, ...)
{
	va_list list;

	va_start(list, request);

	uint64_t *argument = va_arg(list, uint64_t *);

	va_end(list);
	if (request != PERF_EVENT_IOC_PERIOD || !is_hardware(fd) || !events[fd].freq)
		return REAL(ioctl)(fd, request, argument);
	if (*argument > (uint64_t)setting("PMU_MAX_RATE", LONG_MAX)) {
		errno = EINVAL;
		return -1;
	}
	return REAL(ioctl)(fd, request, &(uint64_t){ 1000000000 / *argument });
}

static const char *replaced(const char *path, char *other)
{
	const char *root = getenv("PMU_ROOT");

	if (!root || strncmp(path, "/sys/", 5) != 0)
		return path;
	snprintf(other, PATH_MAX, "%s%s", root, path);
	return strstr(path, "/event_source/") || !REAL(access)(other, F_OK) ? other : path;
}

int open(const char *path, int flags, ...)
{
	va_list list;

	va_start(list, flags);

	mode_t mode = va_arg(list, mode_t);

	va_end(list);
	return REAL(open)(replaced(path, (char[PATH_MAX]){ 0 }), flags, mode);
}

int access(const char *path, int mode)
{
	return REAL(access)(replaced(path, (char[PATH_MAX]){ 0 }), mode);
}

DIR *opendir(const char *path)
{
	return REAL(opendir)(replaced(path, (char[PATH_MAX]){ 0 }));
}

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	static typeof(&mmap) real;

	real = real ?: REAL(mmap);

	void *map = real(address, size, protection, flags, fd, offset);

	if (map == MAP_FAILED || fd < 0 || fd >= FDS || !is_perf[fd] || n_rings == RINGS ||
	    !(getenv("PMU_GUEST") || getenv("PMU_EXACT")))
		return map;
	rings[n_rings] = (struct ring){
		.real = map,
		.copy = real(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
		.size = size - getpagesize(),
	};
	return rings[n_rings++].copy;
}

/* @words are the ID, the address, the task, the time, perhaps the period, and then the chain. */
static void rewrite_sample(struct perf_event_header *header, uint64_t *words)
{
	static unsigned int n;
	uint64_t exact = setting("PMU_EXACT", 0);
	uint64_t *chain = words + 4 + !!(sampled.sample_type & PERF_SAMPLE_PERIOD);

	if (getenv("PMU_GUEST") && ++n % 2) {
		header->misc =
			n % 4 == 1 ? PERF_RECORD_MISC_GUEST_KERNEL : PERF_RECORD_MISC_GUEST_USER;
		words[1] = n % 4 == 1 ? 0xffffffff81001000 : words[1];
	}
	if (!exact || (header->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER)
		return;
	/* Any register with the old address is the instruction pointer, or of no use to the unwinder. */
	for (int i = 0; sampled.sample_type & PERF_SAMPLE_CALLCHAIN &&
			i < __builtin_popcountll(sampled.sample_regs_user);
	     i++)
		if (chain[*chain + 2 + i] == words[1])
			chain[*chain + 2 + i] = exact;
	words[1] = exact;
}

static void copy_ring(const struct ring *ring)
{
	static uint64_t record[1 << 13];
	const uint8_t *from = (uint8_t *)ring->real + getpagesize();
	uint8_t *to = (uint8_t *)ring->copy + getpagesize(), *bytes = (uint8_t *)record;
	uint64_t head = __atomic_load_n(&ring->real->data_head, __ATOMIC_ACQUIRE);
	struct perf_event_header *header = (void *)record;

	for (uint64_t at = ring->copy->data_head; at < head; at += header->size) {
		for (size_t i = 0; i < sizeof(*header) || i < header->size; i++)
			bytes[i] = from[(at + i) & (ring->size - 1)];
		if (header->type == PERF_RECORD_SAMPLE)
			rewrite_sample(header, record + 1);
		for (size_t i = 0; i < header->size; i++)
			to[(at + i) & (ring->size - 1)] = bytes[i];
	}
	ring->copy->data_head = head;
	ring->real->data_tail = ring->copy->data_tail;
}

/* The daemon's main thread calls this before it reads its rings. */
int epoll_wait(int fd, struct epoll_event *ready, int max, int timeout)
{
	for (int i = 0; i < n_rings && gettid() == getpid(); i++)
		copy_ring(&rings[i]);
	return REAL(epoll_wait)(fd, ready, max, timeout);
}
