// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/perf/ring.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "libop/base/cleanup.h"

#define RING_MIN (16 << 10)

int op_perf_event_open(struct perf_event_attr *attr, int pid, uint32_t cpu, unsigned long flags)
{
	attr->size = sizeof(*attr);
	op_perf_set_clock(attr);
	return (int)syscall(SYS_perf_event_open, attr, pid, cpu, -1, flags | PERF_FLAG_FD_CLOEXEC);
}

bool op_perf_event_signal(int fd, pid_t tid)
{
	return (!tid || !fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){ F_OWNER_TID, tid })) &&
	       !fcntl(fd, F_SETFL, tid ? O_ASYNC : 0);
}

uint64_t op_perf_ring_min(void)
{
	return op_max((uint64_t)sysconf(_SC_PAGESIZE), (uint64_t)RING_MIN);
}

/* The ring belongs to a dummy event on the daemon, so it outlives any task or CPU that fills it. */
bool op_perf_ring_open(struct op_perf_ring *ring, uint32_t cpu, uint64_t size, uint64_t watermark)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
		.exclude_kernel = 1,
		.watermark = 1,
		.wakeup_watermark = (uint32_t)watermark,
	};
	size_t page = (size_t)sysconf(_SC_PAGESIZE);
	op_auto_close int fd = op_perf_event_open(&attr, 0, cpu, 0);

	if (fd < 0)
		return false;

	uint8_t *map = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (map == MAP_FAILED)
		return false;
	*ring = (struct op_perf_ring){
		.fd = op_take_fd(fd), .page = (void *)map, .data = map + page, .size = size
	};
	return true;
}

void op_perf_ring_close(struct op_perf_ring *ring)
{
	if (!ring->page)
		return;
	munmap(ring->page, (size_t)sysconf(_SC_PAGESIZE) + ring->size);
	close(ring->fd);
	*ring = (struct op_perf_ring){ .fd = -1 };
}
