/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A profile in memory. Every session reader fills one, and the query works on it. Its objects refer
 * to each other by index, with OP_NONE for none, and equal objects share an index. Strings belong
 * to the profile's pool, so equal strings have equal addresses.
 */
#ifndef OP_PROFILE_PROFILE_H
#define OP_PROFILE_PROFILE_H

#include "libop/base/strings.h"
#include "libop/base/table.h"
#include "libop/base/vec.h"
#include "libop/event/event.h"
#include "libop/profile/ident.h"
#include "libop/profile/origin.h"
#include "libop/profile/series.h"
#include "libop/profile/stack_end.h"
#include "libop/profile/stats.h"

/* What the sessions in a profile did not record, and how else they limit its reports. */
enum op_profile_trait {
	OP_NO_STACKS = 1 << 0, /* there are at most caller-callee arcs */
	OP_NO_TIMES = 1 << 1,
	OP_NO_HOST = 1 << 2,
	OP_NO_THREAD_NAMES = 1 << 3, /* a context's @comm is only its application's base name */
	OP_NO_RATE = 1 << 4, /* the timer's period is a guess */
	/* Reports match the recording tool's: they mark no noise, and accept a hidden kernel. */
	OP_CLASSIC_REPORTS = 1 << 5,
	/* Its hosts are independent, so what a sample is worth rests only on those selected. */
	OP_MANY_HOSTS = 1 << 6,
	OP_FIXED_PERIODS = 1 << 7, /* what was not loaded has the same periods as what was */
};

struct op_naming;

struct op_profile_image {
	struct op_ident ident;
	/*
	 * The functions that were saved while recording. op_profile_sort_functions() sorts them by start.
	 */
	OP_VEC(struct op_function) functions;
	/* Machine code saved for functions that are in no file, in no order. */
	OP_VEC(struct op_saved_code {
		uint64_t start;
		size_t size;
		uint8_t *bytes;
	}) code;
	const char *root; /* the archive that it came from, or "" */
	/*
	 * The format has no image IDs and saves no code, so the file at the image's path is the only
	 * source of names, lines and code, even for the kernel. Only its mtime can be checked.
	 */
	bool path_only;
	const struct op_naming *naming; /* NULL for the query's own rules */
};

#define OP_CUT_NAME_LENGTH 15

/* What is known of a sample besides its stack: the task, the CPU, the event and the origin. */
struct op_context {
	const char *app; /* the executable's path; "[kernel]" for kernel threads, "[idle]" */
	/*
	 * The base name that the program was started by, if that is not the executable's: a link's or
	 * a script's. Otherwise "". One of OP_CUT_NAME_LENGTH bytes may be only the start of it.
	 */
	const char *started_as;
	const char *comm;
	const char *cgroup; /* "" if unknown */
	const char *probe; /* the probed function, mangled, as the user named it; else "" */
	uint32_t origin, event;
	uint32_t tgid, tid, cpu; /* OP_NONE unless separated */
	uint32_t end; /* enum op_stack_end */
	uint32_t tag; /* off-CPU: why the thread waited; probes: see probe_tag.h */
	uint32_t unused; /* 0 */
};

/*
 * A process that took a noticeable share of the samples. It keeps its pid and its start across an
 * exec, after which its samples have another application.
 */
struct op_profile_process {
	const char *comm; /* the name of its main thread; "" if unknown */
	const char *command_line; /* as ps shows it; "" unless it was kept */
	uint64_t started; /* wall-clock nanoseconds; 0 if unknown */
	uint32_t pid;
	uint32_t uid; /* the effective user; OP_NONE if unknown */
};

/* An address in an image. For a caller, it lies within the call instruction. */
struct op_site {
	uint64_t offset;
	uint32_t image;
	uint32_t unused; /* 0 */
};

/* A call path: @site reached through @parent, which has a lower index or is OP_NONE. */
struct op_node {
	uint32_t parent, site;
};

/* The sum of the samples that have the same context, stack, process and time. */
struct op_sample {
	uint32_t context;
	uint32_t caller; /* a node; OP_NONE if the leaf is the only frame */
	uint32_t site; /* the leaf */
	uint32_t process; /* its index plus 1; 0 if it was not kept, or not asked for */
	uint64_t time; /* wall-clock nanoseconds at the start of its tick; 0 unless asked for */
	uint64_t count;
	uint64_t weight; /* the sum of the periods, or of the durations */
	uint64_t peak; /* the longest single duration; 0 for sampled events */
	uint64_t cpu_ns; /* the CPU time that samples of cycles stand for; 0 for other events */
};

/* The calls from one site to another, in a session that has OP_NO_STACKS. */
struct op_arc {
	uint32_t context, caller_site, callee_site;
	uint64_t count;
};

/* CPU time of an application that no sample covers. Both figures are lower bounds. */
struct op_unsampled_app {
	const char *app;
	uint64_t ns;
	uint64_t runs; /* its processes that ended with fewer than 4 samples */
};

#define OP_UNSAMPLED_APPS_MAX 256

struct op_profile {
	struct op_strings strings;
	OP_VEC(struct op_origin) origins;
	OP_VEC(struct op_event) events;
	OP_VEC(struct op_profile_image) images;
	struct op_table contexts, processes, sites, nodes, samples;
	struct op_series series; /* empty unless it was asked for */
	OP_VEC(struct op_arc) arcs;
	struct op_stats stats;
	OP_VEC(struct op_unsampled_app) unsampled;
	uint64_t start, end; /* wall-clock nanoseconds; 0 if unknown */
	uint64_t tick; /* the coarsest step of the samples' times, in nanoseconds */
	bool partial; /* a file was damaged or never closed; a warning has named it */
	bool command_lines_denied; /* some were kept, but are closed to this user, or removed */
	uint32_t traits; /* enum op_profile_trait, of all the sessions together */
	struct op_table image_keys;
};

void op_profile_init(struct op_profile *profile);
void op_profile_deinit(struct op_profile *profile);

/* Each of these finds an equal object or adds one, and copies any strings into the pool. */
op_must_check struct op_error *op_profile_origin(struct op_profile *profile,
						 const struct op_origin *origin, uint32_t *index);
op_must_check struct op_error *op_profile_event(struct op_profile *profile,
						const struct op_event *event, uint32_t *index);
/*
 * Images are equal if their kind, ID, path, instance, root and naming are. Without an ID, their
 * mtime must be equal too. The functions and the code of @model must be empty.
 */
op_must_check struct op_error *op_profile_image_like(struct op_profile *profile,
						     const struct op_profile_image *model,
						     uint32_t *index);

static inline op_must_check struct op_error *op_profile_image(struct op_profile *profile,
							      const struct op_ident *ident,
							      const char *root, uint32_t *index)
{
	return op_profile_image_like(
		profile, &(struct op_profile_image){ .ident = *ident, .root = root }, index);
}

op_must_check struct op_error *
op_profile_context(struct op_profile *profile, const struct op_context *context, uint32_t *index);
/* @number receives the index plus 1, as a sample holds it. */
op_must_check struct op_error *op_profile_add_process(struct op_profile *profile,
						      const struct op_profile_process *process,
						      uint32_t *number);
op_must_check struct op_error *op_profile_site(struct op_profile *profile, uint32_t image,
					       uint64_t offset, uint32_t *index);
op_must_check struct op_error *op_profile_node(struct op_profile *profile, uint32_t parent,
					       uint32_t site, uint32_t *index);
op_must_check struct op_error *op_profile_add_function(struct op_profile *profile, uint32_t image,
						       const struct op_function *function);
op_must_check struct op_error *op_profile_add_code(struct op_profile *profile, uint32_t image,
						   uint64_t start, const void *bytes, size_t size);
/* Adds to the row of @app. When the rows are used up, a larger one replaces the smallest. */
op_must_check struct op_error *op_profile_add_unsampled(struct op_profile *profile, const char *app,
							uint64_t ns, uint64_t runs);
/* Adds to the sample with the same context, caller, site, process and time. */
op_must_check struct op_error *op_profile_add_sample(struct op_profile *profile,
						     const struct op_sample *sample);

/* Adds @sample as if it had no time, and notes its time in the series. */
op_must_check struct op_error *op_profile_add_to_series(struct op_profile *profile,
							const struct op_sample *sample);

typedef OP_VEC(const struct op_origin *) op_origin_vec;

/* Fills an empty @hosts with the first origin of each host. They last until an origin is added. */
op_must_check struct op_error *op_profile_hosts(const struct op_profile *profile,
						op_origin_vec *hosts);

/* Sorts each image's functions and drops duplicates. op_profile_function() relies on it. */
void op_profile_sort_functions(struct op_profile *profile);
/* The saved function that holds @offset, or NULL. */
const struct op_function *op_profile_function(const struct op_profile_image *image,
					      uint64_t offset);

#define OP_PROFILE_ACCESSOR(name, table)                                                 \
	static inline const struct op_##name *op_##name##_at(const struct op_profile *p, \
							     uint32_t i)                 \
	{                                                                                \
		return (const struct op_##name *)p->table.entries + i;                   \
	}

/* op_context_at(), op_site_at(), op_node_at(), op_sample_at() */
OP_PROFILE_ACCESSOR(context, contexts)
OP_PROFILE_ACCESSOR(site, sites)
OP_PROFILE_ACCESSOR(node, nodes)
OP_PROFILE_ACCESSOR(sample, samples)

/* Returns NULL if the process of @sample is not known. */
static inline const struct op_profile_process *op_sample_process(const struct op_profile *profile,
								 const struct op_sample *sample)
{
	return sample->process ? op_table_at(&profile->processes, sample->process - 1) : NULL;
}

#endif
