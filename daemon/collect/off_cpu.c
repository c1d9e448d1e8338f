// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Only some waits get a stack. The time of short waits without one is kept as pending, and added in
 * proportion to that thread's next waits that have one, so the total stays exact. A wait takes only
 * from those of about its own length, or one that happened to be held up would take it all. Long
 * waits are too rare for that: each is counted on its own, without frames if it has no stack.
 */
#include "daemon/collect/off_cpu.h"

#include "libop/event/event.h"

#define LONG_WAIT_NS (2 * OP_NS_PER_MS)
/* When this much time is pending, it is counted without a stack. */
#define PENDING_MAX_NS (500 * OP_NS_PER_MS)
/* Stacks come in bursts, so pending time is spread over about this many sampled waits. */
#define SPREAD_WAITS 32
/* Each class of short waits is a quarter as long as the one before, and the last has the rest. */
#define LENGTH_CLASSES 4

struct wait_sum {
	uint64_t count, ns;
};

struct pending {
	struct wait_sum all, by_length[LENGTH_CLASSES];
};

struct wait {
	struct op_hit *hit; /* room for @cap bytes */
	size_t cap;
	bool waiting; /* @hit holds its images, and its time is that of the switch out */
	bool continued; /* a flush has counted the first part of this wait */
	struct pending pending[2]; /* indexed by enum op_off_cpu */
	struct op_hit_labels pending_labels; /* holds its executable while @has_pending */
	bool has_pending;
};

static void emit(struct op_off_cpu_tracker *off_cpu, const struct op_hit *hit, uint64_t time,
		 uint64_t count, uint64_t ns, uint64_t peak)
{
	struct op_hit *room = op_queue_reserve(off_cpu->queue, op_hit_size(hit));

	if (!room) {
		op_queue_count(off_cpu->queue, OP_STAT_SWITCHES_LOST, count);
		return;
	}
	memcpy(room, hit, op_hit_size(hit));
	room->time = time;
	room->count = count;
	room->weight = ns;
	room->peak = peak;
	op_queue_add(off_cpu->queue, room);
}

/* Counts the pending time without frames. A @time of 0 drops it instead. */
static void flush_pending(struct op_off_cpu_tracker *off_cpu, struct wait *wait, uint64_t time)
{
	struct {
		struct op_hit hit;
		struct op_user_frame unknown;
	} bare = { .hit = { .labels = wait->pending_labels, .n_user = 1 } };

	for (uint32_t tag = 0; wait->has_pending && tag < OP_ARRAY_SIZE(wait->pending); tag++) {
		const struct wait_sum *all = &wait->pending[tag].all;

		bare.hit.labels.tag = tag;
		if (all->ns && time)
			emit(off_cpu, &bare.hit, time, all->count ?: 1, all->ns, 0);
		wait->pending[tag] = (struct pending){ 0 };
	}
	if (wait->has_pending)
		op_image_put(wait->pending_labels.exe);
	wait->has_pending = false;
}

static struct wait_sum *class_of(struct pending *pending, uint64_t ns)
{
	int i = 0;

	while (i < LENGTH_CLASSES - 1 && (ns *= 4) < LONG_WAIT_NS)
		i++;
	return &pending->by_length[i];
}

static void add_pending(struct op_off_cpu_tracker *off_cpu, struct wait *wait, uint64_t ns,
			uint64_t time)
{
	struct pending *pending = &wait->pending[wait->hit->labels.tag];
	struct wait_sum *like = class_of(pending, ns);

	if (!wait->has_pending) {
		wait->pending_labels = wait->hit->labels;
		wait->has_pending = true;
		op_image_get(wait->pending_labels.exe);
	}
	like->count++;
	like->ns += ns;
	pending->all.count++;
	pending->all.ns += ns;
	if (pending->all.ns >= PENDING_MAX_NS)
		flush_pending(off_cpu, wait, time);
}

/* Removes from @pending the share that goes to a sampled wait of @ns nanoseconds. */
static struct wait_sum take_pending_share(struct pending *pending, uint64_t ns)
{
	struct wait_sum *like = class_of(pending, ns), part = { 0 };

	if (like->ns) {
		part.ns = op_min(ns * (pending->all.count / SPREAD_WAITS + 1), like->ns);
		part.count = like->count * part.ns / like->ns;
		like->count -= part.count;
		like->ns -= part.ns;
		pending->all.count -= part.count;
		pending->all.ns -= part.ns;
	}
	return part;
}

static void count_wait(struct op_off_cpu_tracker *off_cpu, struct wait *wait, uint64_t time)
{
	const struct op_hit *hit = wait->hit;
	uint64_t ns = time > hit->time ? time - hit->time : 0, switches = hit->weight;

	if (ns >= LONG_WAIT_NS || wait->continued) {
		emit(off_cpu, hit, time, switches ?: 1, ns * (switches ?: 1), ns);
	} else if (switches) {
		struct wait_sum part = take_pending_share(&wait->pending[hit->labels.tag], ns);

		emit(off_cpu, hit, time, switches + part.count, ns * switches + part.ns, ns);
	} else {
		add_pending(off_cpu, wait, ns, time);
	}
}

static void end_wait(struct wait *wait)
{
	if (wait->waiting)
		op_hit_release(wait->hit);
	wait->waiting = wait->continued = false;
}

static op_must_check struct op_error *begin_wait(struct op_off_cpu_tracker *off_cpu,
						 struct wait *wait, const struct op_hit *hit)
{
	size_t size = op_hit_size(hit);

	end_wait(wait);
	OP_TRY_ALLOC(size <= wait->cap || op_vec_grow(&wait->hit, &wait->cap, size, 1));
	op_hit_hold(memcpy(wait->hit, hit, size));
	wait->hit->labels.event = (uint16_t)off_cpu->event;
	wait->waiting = true;
	return NULL;
}

struct op_error *op_off_cpu_switch_out(struct op_off_cpu_tracker *off_cpu, const struct op_hit *hit,
				       bool runnable)
{
	struct wait *wait = op_map_get(&off_cpu->waits, hit->labels.tid);

	if (!wait) {
		wait = calloc(1, sizeof(*wait));
		if (!wait || op_failed(op_map_set(&off_cpu->waits, hit->labels.tid, wait))) {
			free(wait);
			return op_error_nomem();
		}
	}
	if (hit->weight || !wait->waiting || !wait->hit->weight)
		OP_TRY(begin_wait(off_cpu, wait, hit));
	/*
	 * Start from the latest record: the time spent copying the stack is not part of the wait,
	 * and would be multiplied by its weight.
	 */
	wait->hit->time = hit->time;
	wait->hit->labels.tag = runnable ? OP_OFF_CPU_RUNNABLE : OP_OFF_CPU_SLEEP;
	return NULL;
}

void op_off_cpu_switch_in(struct op_off_cpu_tracker *off_cpu, uint32_t tid, uint64_t time)
{
	struct wait *wait = op_map_get(&off_cpu->waits, tid);

	if (wait && wait->waiting) {
		count_wait(off_cpu, wait, time);
		end_wait(wait);
	}
}

/* A @time of 0 drops the pending time. */
static void destroy_wait(struct op_off_cpu_tracker *off_cpu, struct wait *wait, uint64_t time)
{
	if (!wait)
		return;
	flush_pending(off_cpu, wait, time);
	end_wait(wait);
	free(wait->hit);
	free(wait);
}

void op_off_cpu_exit(struct op_off_cpu_tracker *off_cpu, uint32_t tid, uint64_t time)
{
	destroy_wait(off_cpu, op_map_remove(&off_cpu->waits, tid), time);
}

void op_off_cpu_flush(struct op_off_cpu_tracker *off_cpu, uint64_t time)
{
	op_map_each(slot, &off_cpu->waits) {
		struct wait *wait = slot->value;

		flush_pending(off_cpu, wait, time);
		if (!wait->waiting || time < wait->hit->time + LONG_WAIT_NS)
			continue;
		count_wait(off_cpu, wait, time);
		wait->hit->time = time;
		wait->continued = true;
	}
}

void op_off_cpu_discard(struct op_off_cpu_tracker *off_cpu)
{
	op_map_each(slot, &off_cpu->waits)
		destroy_wait(off_cpu, slot->value, 0);
	op_map_deinit(&off_cpu->waits);
}
