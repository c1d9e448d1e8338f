/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A perf_event ring buffer of one CPU, read in place. Any field may wrap around the ring's end:
 * a stack copy that ends with the address space is not padded, and misaligns all that follows.
 */
#ifndef OP_DAEMON_SOURCE_PERF_RING_H
#define OP_DAEMON_SOURCE_PERF_RING_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/types.h>
#include <time.h>

struct op_perf_ring {
	int fd; /* a dummy event, to which the others redirect their output */
	struct perf_event_mmap_page *page; /* NULL unless open */
	const uint8_t *data;
	uint64_t size; /* a power of two */
	uint64_t head, tail, released; /* positions: written, read, and free to be overwritten */
};

static inline void op_perf_set_clock(struct perf_event_attr *attr)
{
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;
}

/* perf_event_open(), with times from CLOCK_MONOTONIC and close-on-exec. */
int op_perf_event_open(struct perf_event_attr *attr, int pid, uint32_t cpu, unsigned long flags);

/* Makes each sample of an event signal thread @tid, or none if that is 0. Returns false on failure. */
bool op_perf_event_signal(int fd, pid_t tid);

/* The smallest ring that is of use. A ring is a whole number of pages. */
uint64_t op_perf_ring_min(void);
/* Returns false with errno set, which is EPERM if the user may not lock that much memory. */
bool op_perf_ring_open(struct op_perf_ring *ring, uint32_t cpu, uint64_t size, uint64_t watermark);
void op_perf_ring_close(struct op_perf_ring *ring);

static inline const void *op_perf_ring_at(const struct op_perf_ring *ring, uint64_t at)
{
	return ring->data + (at & (ring->size - 1));
}

/* How many of @size bytes from @at come before the ring wraps. */
static inline uint64_t op_perf_ring_contiguous(const struct op_perf_ring *ring, uint64_t at,
					       uint64_t size)
{
	uint64_t left = ring->size - (at & (ring->size - 1));

	return size < left ? size : left;
}

static inline void op_perf_ring_copy(const struct op_perf_ring *ring, uint64_t at, void *to,
				     size_t size)
{
	size_t first = op_perf_ring_contiguous(ring, at, size);

	/* The usual case is apart, so that a constant @size makes it one load. */
	if (__builtin_expect(first == size, 1))
		memcpy(to, op_perf_ring_at(ring, at), size);
	else
		memcpy(mempcpy(to, op_perf_ring_at(ring, at), first), ring->data, size - first);
}

/* The value of @type at position @at. */
#define op_perf_ring_get(ring, at, type)                              \
	({                                                            \
		type value_;                                          \
		op_perf_ring_copy(ring, at, &value_, sizeof(value_)); \
		value_;                                               \
	})
#define op_perf_ring_header(ring, at) op_perf_ring_get(ring, at, struct perf_event_header)

static inline void op_perf_ring_refresh(struct op_perf_ring *ring)
{
	ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

/* Lets the kernel overwrite up to @most of the bytes that have been read. Returns how many. */
static inline uint64_t op_perf_ring_release(struct op_perf_ring *ring, uint64_t most)
{
	uint64_t size = ring->tail - ring->released < most ? ring->tail - ring->released : most;

	ring->released += size;
	__atomic_store_n(&ring->page->data_tail, ring->released, __ATOMIC_RELEASE);
	return size;
}

#endif
