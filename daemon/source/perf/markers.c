// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/perf/markers.h"

#include <sys/ioctl.h>

#define RING_SIZE (32 << 10)

struct switch_record {
	struct perf_event_header header;
	uint32_t tgid, tid;
	uint64_t id;
};

static bool open_rings(struct op_perf_markers *markers, const struct op_perf_events *events)
{
	for (size_t i = markers->rings.n; i < events->cpus.n; i++, markers->rings.n++)
		if (!op_vec_reserve(&markers->rings, 1) ||
		    !op_perf_ring_open(&markers->rings.v[i], events->cpus.v[i].number,
				       op_max((uint64_t)RING_SIZE, op_perf_ring_min()), RING_SIZE))
			return false;
	return true;
}

uint64_t op_perf_markers_add(struct op_perf_markers *markers, const struct op_perf_events *events,
			     uint32_t tid)
{
	uint64_t lowest = 0;

	if (!open_rings(markers, events) || !op_vec_reserve(&markers->open, events->cpus.n))
		return 0;
	for (size_t i = 0; i < events->cpus.n; i++) {
		struct perf_event_attr attr = {
			.type = PERF_TYPE_SOFTWARE,
			.config = PERF_COUNT_SW_DUMMY,
			.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_IDENTIFIER,
			.sample_id_all = 1,
			.context_switch = 1,
			.inherit = 1,
			.exclude_kernel = 1,
		};
		int fd = op_perf_event_open(&attr, (int)tid, events->cpus.v[i].number, 0);

		if (fd < 0)
			return 0;
		markers->open.v[markers->open.n++] = (struct op_perf_marker){ tid, fd };
		if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, markers->rings.v[i].fd) < 0 ||
		    (!i && ioctl(fd, PERF_EVENT_IOC_ID, &lowest) < 0))
			return 0;
	}
	return lowest;
}

void op_perf_markers_remove(struct op_perf_markers *markers, uint32_t tid)
{
	op_vec_each(marker, &markers->open)
		if (marker->tid == tid)
			op_closep(&marker->fd);
	op_vec_keep(marker, &markers->open, marker->fd >= 0);
}

bool op_perf_markers_next(struct op_perf_markers *markers, uint32_t *tid, uint64_t *id)
{
	op_vec_each(ring, &markers->rings) {
		while (ring->tail < ring->head) {
			struct switch_record record =
				op_perf_ring_get(ring, ring->tail, struct switch_record);

			ring->tail += record.header.size;
			*tid = record.tid;
			*id = record.id;
			if (record.header.type == PERF_RECORD_SWITCH)
				return true;
		}
	}
	return false;
}

void op_perf_markers_refresh(struct op_perf_markers *markers)
{
	op_vec_each(ring, &markers->rings) {
		uint64_t released = ring->released;

		op_perf_ring_release(ring, UINT64_MAX);
		op_perf_ring_refresh(ring);
		markers->incomplete |=
			ring->head - released > RING_SIZE - 4 * sizeof(struct switch_record);
	}
}

void op_perf_markers_deinit(struct op_perf_markers *markers)
{
	op_vec_each(marker, &markers->open)
		close(marker->fd);
	op_vec_each(ring, &markers->rings)
		op_perf_ring_close(ring);
	op_vec_deinit(&markers->open);
	op_vec_deinit(&markers->rings);
}
