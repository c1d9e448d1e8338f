/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the collecting thread hands to the counting one: addresses, and never a stack's bytes. */
#ifndef OP_DAEMON_WRITE_HIT_H
#define OP_DAEMON_WRITE_HIT_H

#include "daemon/source/procfs.h"
#include "libop/unwind/unwind.h"

/* For a task with no executable to be filed under. */
enum op_task_kind {
	OP_TASK_USER,
	OP_TASK_KERNEL,
	OP_TASK_IDLE
};

struct op_who {
	struct op_image *exe; /* NULL if there is none, or it is unknown */
	const char *probe; /* the probed function's name, which lasts for the run; or NULL */
	uint64_t cgroup;
	char comm[OP_COMM_SIZE];
	uint32_t tgid, tid, cpu;
	uint32_t tag; /* as in struct op_context */
	uint16_t event;
	uint16_t end; /* enum op_stack_end */
	uint32_t kind; /* enum op_task_kind */
};

/* Followed by its kernel addresses, then its user frames, each leaf first. It has at least one. */
struct op_hit {
	uint64_t time; /* monotonic */
	uint64_t count, weight, peak; /* as in struct op_sample */
	struct op_who who;
	uint32_t n_user;
	uint16_t n_kernel;
	/* The user frames are void if the kernel's show it amid an exec or an exit. */
	bool doubtful;
};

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

/* Whether frame @i has an image, and another than the frame before it. */
static inline bool op_starts_image(const struct op_user_frame *frames, uint32_t i)
{
	return frames[i].image && (!i || frames[i].image != frames[i - 1].image);
}

/* For a hit that is kept for later: takes references to its images, and drops them. */
void op_hit_hold(const struct op_hit *hit);
void op_hit_release(const struct op_hit *hit);

#endif
