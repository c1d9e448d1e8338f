/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The interface of a source of records: perf_event or the driver. A source has lanes, such as a
 * buffer for each CPU, and each lane is in time order. One pass of the collector is fill(), then
 * peek() and pop() up to the horizon, then release(). All calls come from one thread.
 */
#ifndef OP_DAEMON_SOURCE_SOURCE_H
#define OP_DAEMON_SOURCE_SOURCE_H

#include "daemon/source/record.h"
#include "libop/settings/settings.h"

struct op_probe_set;
struct op_recipe;
struct op_source;

/* Records that may not wait in a buffer, since a short process must be read while it lives. */
enum op_wake {
	OP_WAKE_NOTE = 1 << 0, /* a fork, an exec or a mapping, even one since the last fill() */
	OP_WAKE_RECIPE = 1 << 1, /* a stack for which a recipe was followed */
};

/* In place of a CPU: these times were left out of earlier readings, and must scale no sample. */
#define OP_TIMES_LATE UINT32_MAX

typedef void op_times_fn(void *data, uint32_t event, uint32_t cpu,
			 const struct op_counter_times *times);

struct op_source_ops {
	/**
	 * fill() - take in what the kernel has buffered
	 * @horizon: holds the time just before the call; lowered if some lane could not be read
	 *	up to then, in which case another pass follows at once
	 *
	 * Also the place to notice CPUs that came up, and to turn lost counts into records.
	 */
	op_must_check struct op_error *(*fill)(struct op_source *source, uint64_t *horizon);
	/* Returns the lane's oldest record, or NULL. It stays the same until pop(), in any pass. */
	const struct op_record *(*peek)(struct op_source *source, uint32_t lane);
	void (*pop)(struct op_source *source, uint32_t lane);
	/* Optional. Ends the pass, so that the kernel may reuse the space of popped records. */
	void (*release)(struct op_source *source);
	/* Turns sampling on or off. Notes keep coming. */
	op_must_check struct op_error *(*enable)(struct op_source *source, bool on);
	/* Samples @divisor times less often than configured, with weights to match. Optional. */
	op_must_check struct op_error *(*slow_down)(struct op_source *source, uint32_t divisor);
	/* Records the cgroup whose directory is open as @dir, in place of that of the settings. */
	op_must_check struct op_error *(*follow_cgroup)(struct op_source *source, int dir);
	/*
	 * Makes the source report the next switch in of each of these threads, though it did not
	 * record their switch out. A source that reports every switch leaves this out.
	 */
	op_must_check struct op_error *(*watch)(struct op_source *source,
						const struct op_ids *tids);
	/*
	 * Follows @recipe for each stack of process @tgid from now on, or none if it is NULL. A source
	 * that cannot do so leaves this out.
	 */
	op_must_check struct op_error *(*set_recipe)(struct op_source *source, uint32_t tgid,
						     const struct op_recipe *recipe);
	/*
	 * Makes @fd readable at the next record of the kinds in @wanted, which replace those of the
	 * last call. It need do so only once. Optional.
	 */
	void (*wake_for)(struct op_source *source, unsigned int wanted);
	/* Gives @take the times of each hardware event on each CPU since the last call. Optional. */
	void (*read_times)(struct op_source *source, op_times_fn *take, void *data);
	void (*destroy)(struct op_source *source);
};

struct op_source {
	const struct op_source_ops *ops;
	const char *name;
	int fd; /* readable when a buffer passes its watermark, until fill() */
	uint32_t n_lanes; /* may grow in fill() */
	size_t buffer_bytes;
	size_t descriptors_max; /* how many more it may hold for tasks that start later */
	bool kernel_denied; /* only user mode is being sampled */
	bool times_tasks; /* each task has a timer of its own, so short ones are missed */
	/* Set by fill() when someone has written to the sysctl dump, or to dump_stop. */
	bool dump_wanted, stop_wanted;
	bool root_wants_dump;
	bool saw_notes; /* the last pass had notes, if only of tasks that are not profiled */
};

struct op_source_config {
	const struct op_settings *settings;
	/*
	 * A source may change these three to what it will really record. @events has room for the
	 * most that there can be.
	 */
	struct op_event *events;
	uint32_t n_events;
	uint32_t depth;
	uint32_t stack_size; /* set by the source: the bytes of user stack that a sample may copy */
	const struct op_notices *notices;
	/* Optional. Its warnings reach a launcher even if they come after the start. */
	const struct op_notices *lasting_notices;
	/* NULL if there are none. A source marks in it the probes that the kernel refuses. */
	struct op_probe_set *probes;
	/* If not NULL, a BPF program that takes the perf source's samples in place of its rings. */
	const int *sampler;
	/* If not NULL, one that runs just before each sample of the entry to a user's function. */
	const int *on_probe;
	bool is_prompt; /* wake_for() will be called */
	bool skips_idle; /* the sampler wants no tick of a timer on an idle CPU */
};

/* A source starts with sampling off. With settings->on_exec, the exec turns it on. */
op_must_check struct op_error *op_perf_source_create(struct op_source_config *config,
						     struct op_source **out);
/* Only a build with OP_HAVE_BPF has this one. */
op_must_check struct op_error *op_bpf_source_create(struct op_source_config *config,
						    struct op_source **out);
/* Fails with ENODEV if the driver is not loaded. */
op_must_check struct op_error *op_module_source_create(struct op_source_config *config,
						       struct op_source **out);

#endif
