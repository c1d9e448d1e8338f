// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Where only some switches come with a stack, the time of the short waits without one is owed, and
 * is shared out among the next that have one, by their lengths. So the total stays exact. A long wait
 * is too rare for that: it always counts as itself, with no frames if it has no stack.
 */
#include "daemon/collect/off_cpu.h"

#include "libop/event/event.h"

#define LONG_WAIT_NS (2 * OP_NS_PER_MS)
/* Short waits that add up to this with no stack are counted without one. */
#define OWED_MAX_NS (500 * OP_NS_PER_MS)
/* A wait stands for one in this many of those that are owed: stacks come in bursts of more. */
#define INSTALMENTS 32

struct debt {
	uint64_t count, ns;
};

struct wait {
	struct op_hit *hit; /* room for @cap bytes */
	size_t cap;
	bool away; /* @hit holds its images, and has the time of the departure */
	bool continued; /* its first part has been counted */
	struct debt owed[2]; /* by enum op_off_cpu */
	struct op_who debtor; /* holds its application while @in_debt */
	bool in_debt;
};

static void emit(struct op_blocked *blocked, const struct op_hit *hit, uint64_t time,
		 uint64_t count, uint64_t ns, uint64_t peak)
{
	struct op_hit *room = op_queue_room(blocked->queue, op_hit_size(hit));

	if (!room) {
		op_queue_count(blocked->queue, OP_STAT_SWITCHES_LOST, count);
		return;
	}
	memcpy(room, hit, op_hit_size(hit));
	room->time = time;
	room->count = count;
	room->weight = ns;
	room->peak = peak;
	op_queue_add(blocked->queue, room);
}

/* Counts what is owed, with no frames. */
static void write_off(struct op_blocked *blocked, struct wait *wait, uint64_t time)
{
	struct {
		struct op_hit hit;
		struct op_user_frame unknown;
	} bare = { .hit = { .who = wait->debtor, .n_user = 1 } };

	for (uint32_t tag = 0; wait->in_debt && tag < OP_ARRAY_SIZE(wait->owed); tag++) {
		struct debt *owed = &wait->owed[tag];

		bare.hit.who.tag = tag;
		if (owed->ns && time)
			emit(blocked, &bare.hit, time, owed->count ?: 1, owed->ns, 0);
		owed->count = owed->ns = 0;
	}
	if (wait->in_debt && wait->debtor.exe)
		op_image_put(wait->debtor.exe);
	wait->in_debt = false;
}

static void owe(struct op_blocked *blocked, struct wait *wait, uint64_t ns, uint64_t time)
{
	struct debt *owed = &wait->owed[wait->hit->who.tag];

	if (!wait->in_debt) {
		wait->debtor = wait->hit->who;
		wait->in_debt = true;
		if (wait->debtor.exe)
			op_image_get(wait->debtor.exe);
	}
	owed->count++;
	owed->ns += ns;
	if (owed->ns >= OWED_MAX_NS)
		write_off(blocked, wait, time);
}

static struct debt repay(struct debt *owed, uint64_t ns)
{
	struct debt part = { 0 };

	if (owed->ns) {
		part.ns = op_min(ns * (owed->count / INSTALMENTS + 1), owed->ns);
		part.count = owed->count * part.ns / owed->ns;
		owed->count -= part.count;
		owed->ns -= part.ns;
	}
	return part;
}

static void count_wait(struct op_blocked *blocked, struct wait *wait, uint64_t time)
{
	const struct op_hit *hit = wait->hit;
	uint64_t ns = time > hit->time ? time - hit->time : 0, switches = hit->weight;

	if (ns >= LONG_WAIT_NS || wait->continued) {
		emit(blocked, hit, time, switches ?: 1, ns * (switches ?: 1), ns);
	} else if (switches) {
		struct debt part = repay(&wait->owed[hit->who.tag], ns);

		emit(blocked, hit, time, switches + part.count, ns * switches + part.ns, ns);
	} else {
		owe(blocked, wait, ns, time);
	}
}

static void come_back(struct wait *wait)
{
	if (wait->away)
		op_hit_release(wait->hit);
	wait->away = wait->continued = false;
}

static op_must_check struct op_error *go_away(struct op_blocked *blocked, struct wait *wait,
					      const struct op_hit *hit)
{
	size_t size = op_hit_size(hit);

	come_back(wait);
	if (size > wait->cap) {
		struct op_hit *larger = realloc(wait->hit, size);

		if (!larger)
			return op_error_nomem();
		wait->hit = larger;
		wait->cap = size;
	}
	op_hit_hold(memcpy(wait->hit, hit, size));
	wait->hit->who.event = (uint16_t)blocked->event;
	wait->away = true;
	return NULL;
}

struct op_error *op_blocked_out(struct op_blocked *blocked, const struct op_hit *hit, bool runnable)
{
	struct wait *wait = op_map_get(&blocked->waits, hit->who.tid);

	if (!wait) {
		wait = calloc(1, sizeof(*wait));
		if (!wait || op_failed(op_map_set(&blocked->waits, hit->who.tid, wait))) {
			free(wait);
			return op_error_nomem();
		}
	}
	if (hit->weight || !wait->away || !wait->hit->weight)
		OP_TRY(go_away(blocked, wait, hit));
	/* Taking the stack is no part of the wait, and would be multiplied with it. */
	wait->hit->time = hit->time;
	wait->hit->who.tag = runnable ? OP_OFF_CPU_RUNNABLE : OP_OFF_CPU_SLEEP;
	return NULL;
}

void op_blocked_in(struct op_blocked *blocked, uint32_t tid, uint64_t time)
{
	struct wait *wait = op_map_get(&blocked->waits, tid);

	if (wait && wait->away) {
		count_wait(blocked, wait, time);
		come_back(wait);
	}
}

/* With a @time of 0, what it owes is dropped. */
static void destroy_wait(struct op_blocked *blocked, struct wait *wait, uint64_t time)
{
	if (!wait)
		return;
	write_off(blocked, wait, time);
	come_back(wait);
	free(wait->hit);
	free(wait);
}

void op_blocked_exit(struct op_blocked *blocked, uint32_t tid, uint64_t time)
{
	destroy_wait(blocked, op_map_remove(&blocked->waits, tid), time);
}

void op_blocked_flush(struct op_blocked *blocked, uint64_t time)
{
	op_map_each(slot, &blocked->waits) {
		struct wait *wait = slot->value;

		write_off(blocked, wait, time);
		if (!wait->away || time < wait->hit->time + LONG_WAIT_NS)
			continue;
		count_wait(blocked, wait, time);
		wait->hit->time = time;
		wait->continued = true;
	}
}

void op_blocked_forget(struct op_blocked *blocked)
{
	op_map_each(slot, &blocked->waits)
		destroy_wait(blocked, slot->value, 0);
	op_map_deinit(&blocked->waits);
}
