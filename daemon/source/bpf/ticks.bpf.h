/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Counts the samples that were due but never came. The kernel skips a sampler, and tells nobody,
 * while other BPF code runs on its CPU; and a timer that is held up fires only once.
 *
 * A timer expires at known times. So each one that has passed is charged to the task that ran then,
 * at the next sample or, if only some tasks are wanted, at the next context switch.
 */
#ifndef OP_DAEMON_SOURCE_BPF_TICKS_BPF_H
#define OP_DAEMON_SOURCE_BPF_TICKS_BPF_H

#include "daemon/source/bpf/filter.bpf.h"
#include "daemon/source/bpf/ring.bpf.h"

static __always_inline void count_missed(struct op_bpf_ring *ring, __u64 count)
{
	if (count)
		__sync_fetch_and_add(&ring->missed, count);
}

/* Starts afresh if the daemon has changed the events. Returns false while it is changing them. */
static __always_inline bool ticks_are_valid(struct op_bpf_ticks *ticks, __u32 event)
{
	__u64 since = control.ticking_since;

	if (since && since != ticks->since) {
		__u64 period = control.periods[event];

		*ticks = (struct op_bpf_ticks){
			.since = since,
			.due = since + period,
			.period = period,
		};
	}
	return since;
}

/* Charges to the current task each expiry up to @now. The last of them may yet be delivered. */
static __always_inline void pass_ticks(struct op_bpf_ring *ring, struct op_bpf_ticks *ticks,
				       __u64 now, bool wanted)
{
	__u64 earlier = (now - ticks->due) / ticks->period;
	__u64 missed = ticks->wanted + (wanted ? earlier : 0);

	count_missed(ring, missed);
	ticks->missed += missed;
	ticks->wanted = wanted;
	ticks->due += (earlier + 1) * ticks->period;
}

/* Whether the timer is known to have fired for every expiry up to @now. */
static __always_inline bool has_fired(const struct op_bpf_ticks *ticks, __u64 now)
{
	const struct perf_event *timer = (const void *)ticks->timer;

	return timer && BPF_CORE_READ(timer, id) == ticks->event &&
	       (__u64)BPF_CORE_READ(timer, hw.hrtimer._softexpires) > now;
}

__noinline int pass_ticks_at_switch(__u32 event, __u64 now)
{
	struct op_bpf_ring *ring = ring_of(OP_BPF_SAMPLES);

	if (!ring || event >= OP_BPF_EVENTS)
		return 0;

	struct op_bpf_ticks *ticks = &ring->ticks[event];

	if (!ticks_are_valid(ticks, event) || now < ticks->due)
		return 0;
	pass_ticks(ring, ticks, now, current_is_wanted());
	/* One that is still to come is the next task's. If that is idle, the sampler never sees it. */
	ticks->wanted = ticks->wanted && has_fired(ticks, now);
	return 0;
}

/* Adds the time since the last call, in which the current task ran, to the target's if it is. */
__noinline int time_target(__u64 now)
{
	struct op_bpf_ring *ring = ring_of(OP_BPF_SAMPLES);
	__u64 since = control.ticking_since;

	if (!ring || !constants.by_process)
		return 0;
	since = since && ring->timed_at > since ? ring->timed_at : since;
	if (since && now > since && current_is_wanted())
		ring->target_ns += now - since;
	ring->timed_at = now;
	return 0;
}

static __always_inline __u64 read_counter(struct bpf_perf_event_data *context)
{
	struct bpf_perf_event_value value = { 0 };

	bpf_perf_prog_read_value(context, &value, sizeof(value));
	return value.counter;
}

static __always_inline void timer_fired(struct bpf_perf_event_data *context,
					const struct perf_event *timer, struct op_bpf_ring *ring,
					struct op_bpf_ticks *ticks, __u64 now, bool wanted)
{
	__u64 id = BPF_CORE_READ(timer, id), period = ticks->period;
	__u64 expiry = BPF_CORE_READ(timer, hw.hrtimer._softexpires);
	__u64 late = now > expiry ? now - expiry : 0;

	/* No sample was due while the CPU was offline, before this event began to count. */
	if (id != ticks->event) {
		__u64 first = now - read_counter(context) + period;

		ticks->due = first > ticks->due ? first : ticks->due;
		ticks->event = id;
		ticks->timer = (__u64)timer;
	}
	if (now >= ticks->due)
		pass_ticks(ring, ticks, now, wanted);
	ring->held_up += late / period < ticks->missed ? late / period : ticks->missed;
	ticks->wanted = ticks->missed = 0;
	ticks->due = now + period - late % period;
}

/*
 * A counter tells only how far it has come since its last sample. So half of what was missed is
 * charged to the task of that sample, and half to the current one.
 */
static __always_inline void counter_fired(struct bpf_perf_event_data *context,
					  const struct perf_event *counter,
					  struct op_bpf_ring *ring, struct op_bpf_ticks *ticks,
					  bool wanted)
{
	__u64 id = BPF_CORE_READ(counter, id), count = read_counter(context);
	/* The kernel varies the period of an event that is sampled by frequency. */
	__u64 period = context->sample_period, longest = ticks->period;

	longest = period > longest ? period : longest;

	__u64 due = (count - ticks->due + longest / 2) / longest;

	if (id == ticks->event && due > 1)
		count_missed(ring, ((due - 1) * (wanted + ticks->wanted) + wanted) / 2);
	ticks->event = id;
	ticks->due = count;
	ticks->period = period;
	ticks->wanted = wanted;
}

#endif
