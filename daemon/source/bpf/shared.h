/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The memory that the BPF programs share with the daemon. Its records are the driver's entries.
 * None is a probe's, so @probe holds the task's effective user, in all but a switch in.
 */
#ifndef OP_DAEMON_SOURCE_BPF_SHARED_H
#define OP_DAEMON_SOURCE_BPF_SHARED_H

#include "module/recipe_table.h"

#define OP_BPF_EVENTS 24
#define OP_BPF_ID_WORDS ((4 << 20) / 64) /* a bit for each ID up to the kernel's PID_MAX_LIMIT */
#define OP_BPF_CHAIN_MAX 127
/* All of an entry but its stack and its words takes less than this, which is a power of two. */
#define OP_BPF_ENTRY_HEAD 4096
/* An entry never wraps: it runs on past the end of its ring, into this much spare room. */
#define OP_BPF_RING_SLACK(stack_size) \
	(OP_BPF_ENTRY_HEAD + (stack_size) + OP_STACK_PAGE + OP_RECIPE_WORDS_MAX * 8)

enum op_bpf_ring_kind {
	OP_BPF_SAMPLES,
	OP_BPF_SWITCHES,
	OP_BPF_PROBES, /* only the words of hits; see probe.bpf.h */
	OP_BPF_RING_KINDS
};

enum op_bpf_event_flag {
	OP_BPF_TIMER = 1 << 0,
	OP_BPF_IN_KERNEL = 1 << 1,
	OP_BPF_IN_USER = 1 << 2,
};

/* These are fixed before loading, so the kernel removes the code that they turn off. */
struct op_bpf_constants {
	__u32 ring_size[OP_BPF_RING_KINDS]; /* each a power of two */
	__u32 watermark[OP_BPF_RING_KINDS];
	__u32 stack_size;
	__u32 usual_stack; /* more is copied only if that reaches the top, and the ring has room */
	__u32 chain_max; /* the most frames that the kernel follows; 0 if stacks are off */
	__u32 pid_namespace; /* the inode number of the daemon's */
	__u32 n_events;
	__u8 events[OP_BPF_EVENTS]; /* enum op_bpf_event_flag */
	__u8 by_process, by_cgroup, has_timer, off_cpu, go_stacks, probe_words;
};

struct op_bpf_control {
	__u32 paused, awaiting_exec;
	__u32 slow_down;
	__u32 awaiting_words; /* the next entry that has some is to wake the daemon */
	__u64 cgroup;
	/* When the timers were last started or changed, and their periods; 0 while they stand. */
	__u64 ticking_since, periods[OP_BPF_EVENTS];
};

enum op_bpf_id_set {
	/* Processes. Every fork sets or clears the bit of its child, so an exit need not clear it. */
	OP_BPF_FOLLOWED,
	OP_BPF_SWITCHED_OUT, /* the threads whose next switch in is to be recorded */
	OP_BPF_ID_SETS
};

/* IDs are those of the daemon's pid namespace. */
struct op_bpf_ids {
	__u64 bits[OP_BPF_ID_WORDS];
};

/* What one CPU knows of the samples that are due from one event. */
struct op_bpf_ticks {
	__u64 since; /* the value of @ticking_since that this is valid for */
	__u64 event; /* the kernel's ID of it, which changes if the CPU goes offline */
	__u64 timer; /* the address of a timer's event, once it has fired; it may have been freed */
	__u64 due; /* for a timer, when it next expires; for a counter, its last reading */
	__u64 period;
	__u64 wanted; /* the last one that fell due was the target's; a timer's has yet to come */
	__u64 missed; /* since the timer last fired */
};

/* One CPU's ring of one kind. Only that CPU writes to it. */
struct op_bpf_ring {
	__u64 head; /* a position: the bytes written */
	__u64 overflowed, missed; /* entries that had no room, and samples that never reached us */
	__u64 held_up; /* those of @missed that passed while the CPU took no interrupt */
	__u64 target_ns, timed_at; /* the CPU time of the processes that are followed */
	__u64 rang; /* it has woken the daemon, which clears this */
	__u64 writing; /* only for OP_BPF_PROBES */
	struct op_bpf_ticks ticks[OP_BPF_EVENTS];
	_Alignas(OP_SLOT_SIZE) __u64 tail;
	_Alignas(OP_SLOT_SIZE) __u8 data[];
};

#endif
