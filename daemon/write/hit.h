/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A hit is a sample, an off-CPU wait or a probed call after unwinding. It is what the collecting
 * thread hands to the writer thread, and holds addresses but never the bytes of a stack.
 */
#ifndef OP_DAEMON_WRITE_HIT_H
#define OP_DAEMON_WRITE_HIT_H

#include "daemon/write/process_info.h"
#include "libop/unwind/unwind.h"

/* Decides the application under which a task with no executable is reported. */
enum op_task_kind {
	OP_TASK_USER,
	OP_TASK_KERNEL,
	OP_TASK_IDLE
};

/* All that a hit is attributed to besides its stack. It becomes a struct op_context. */
struct op_hit_labels {
	struct op_image *exe; /* NULL if there is none, or it is unknown */
	struct op_process_info *process; /* may be NULL */
	const char *probe; /* the probed function's name, which lasts for the run; or NULL */
	uint64_t cgroup;
	char comm[OP_COMM_SIZE];
	uint32_t tgid, tid, cpu;
	uint32_t tag; /* as in struct op_context */
	uint16_t event;
	uint16_t end; /* enum op_stack_end */
	uint32_t kind; /* enum op_task_kind */
};

/*
 * The kernel addresses and then the user frames follow this header in memory, each leaf first. A
 * hit has at least one frame.
 */
struct op_hit {
	uint64_t time; /* monotonic */
	uint64_t span; /* the weight accrued evenly in this many nanoseconds up to @time */
	uint64_t count, weight; /* these and @peak are as in struct op_sample */
	union {
		uint64_t peak;
		/* A precise counter's address, in the terms of the first frame and in its image. */
		uint64_t exact_leaf;
	};
	struct op_hit_labels labels;
	uint32_t n_user;
	uint16_t n_kernel;
	/* The user frames are invalid if the kernel frames show an exec or an exit in progress. */
	bool may_lack_user_stack : 1;
	/* It has no frames, and only adds @weight and @count to its application's unsampled time. */
	bool is_unsampled : 1;
	bool has_exact_leaf : 1;
	bool in_guest : 1; /* its one kernel frame stands for a virtual machine */
	bool awaits_cpu_time : 1;
	/*
	 * It has no frames, and says that the hits of its process and event which await their CPU time
	 * took @span nanoseconds for @weight. One with no weight ends a run of these.
	 */
	bool is_cpu_time : 1;
};

/* How long some cycles took. */
struct op_cycle_length {
	double ns, weight;
};

static inline void op_cycle_length_add(struct op_cycle_length *to, uint64_t ns, uint64_t weight)
{
	to->ns += (double)ns;
	to->weight += (double)weight;
}

static inline double op_cycle_ns(const struct op_cycle_length *length, double otherwise)
{
	return length->weight ? length->ns / length->weight : otherwise;
}

static inline uint64_t *op_hit_kernel(const struct op_hit *hit)
{
	return (uint64_t *)(hit + 1);
}

static inline struct op_user_frame *op_hit_user(const struct op_hit *hit)
{
	return (struct op_user_frame *)(op_hit_kernel(hit) + hit->n_kernel);
}

static inline size_t op_hit_size_for(size_t n_kernel, size_t n_user)
{
	return sizeof(struct op_hit) + n_kernel * sizeof(uint64_t) +
	       n_user * sizeof(struct op_user_frame);
}

static inline size_t op_hit_size(const struct op_hit *hit)
{
	return op_hit_size_for(hit->n_kernel, hit->n_user);
}

/* Returns @total times @part / @whole, rounded down. It never falls as @part grows. */
static inline uint64_t op_share_of(uint64_t total, uint64_t part, uint64_t whole)
{
	return part < whole ?
		       op_min((uint64_t)((double)total * (double)part / (double)whole), total) :
		       total;
}

/* Whether frame @i has an image that differs from that of the frame before it. */
static inline bool op_starts_image(const struct op_user_frame *frames, uint32_t i)
{
	return frames[i].image && (!i || frames[i].image != frames[i - 1].image);
}

/* These take and drop references to all that labels point to, for a copy that is kept for later. */
void op_labels_hold(const struct op_hit_labels *labels);
void op_labels_release(const struct op_hit_labels *labels);
/* Likewise for a whole hit, with the images of its frames. */
void op_hit_hold(const struct op_hit *hit);
void op_hit_release(const struct op_hit *hit);

#endif
