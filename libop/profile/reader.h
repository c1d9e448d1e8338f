/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The interface between the query and the formats that sessions are stored in. Each format provides
 * one struct op_session_reader, and libop/query/readers.c lists them. A "location" names one
 * session; for the formats on disk it is a path such as SESSION_DIR/samples/current, and for a
 * fleet it is a URL.
 */
#ifndef OP_PROFILE_READER_H
#define OP_PROFILE_READER_H

#include "libop/profile/profile.h"

#define OP_READ_CURE \
	"run as the session's owner; for a system-wide one, as root or in the group oprofile"

struct op_binary;
struct op_fleet_access;

#define OP_ALL_IMAGES "[all]" /* the image that stands for all */

/* How much of a sample's place is wanted. A reader may give more. */
enum op_detail {
	OP_DETAIL_SITES,
	OP_DETAIL_IMAGES, /* every offset may be 0, and images need no functions */
	OP_DETAIL_TASKS, /* all samples may have one site, in an image that stands for all */
	OP_DETAIL_TOTALS, /* likewise, and contexts need no IDs of tasks or CPUs */
};

/* The finest thing by which a report tells samples apart. */
enum op_grain {
	OP_GRAIN_ADDRESS,
	OP_GRAIN_FUNCTION, /* a leaf may be the start of its function */
	OP_GRAIN_IMAGE,
	OP_GRAIN_TASK,
};

/*
 * What the report shows. The query may ask for more detail than this, because the rounding of
 * weights depends on it. A reader may give only what is shown, if no weight needs rounding or if
 * the rest would cost too much.
 */
struct op_shown {
	enum op_grain grain;
	/* Samples may be added up across hosts and cgroups, under one of those that are wanted. */
	bool pooled;
	/* Optional. Of a context that it refuses, only the totals are needed. */
	bool (*want_context)(const void *data, const struct op_context *context);
	const void *data;
};

typedef bool (*op_origin_filter)(const void *data, const struct op_origin *origin);

/* Which part of a session to load. The query selects further among the samples that it gets. */
struct op_load_request {
	uint64_t since, until; /* wall-clock nanoseconds: since <= t < until; 0 for no bound */
	bool stacks; /* if false, every sample's caller is OP_NONE, and no arcs are loaded */
	/* Samples in user code below a runtime's frame keep their callers, even without @stacks. */
	bool runtime_stacks;
	bool times; /* if false, every sample's time is 0 */
	/*
	 * Optional, in place of @times. The times of the contexts that it accepts go to the profile's
	 * series, whose grid is set. The others need none.
	 */
	bool (*want_series)(const void *data, const struct op_context *context,
			    const struct op_event *event);
	enum op_detail detail; /* only OP_DETAIL_SITES goes with stacks */
	bool processes; /* if false, no sample has a process */
	/*
	 * If not 0, only the events' periods are wanted. The reader may then load just this many
	 * segments, spread evenly over the session, and no samples of those whose periods are fixed.
	 */
	uint32_t survey_segments;
	struct op_shown shown;
	const char *root; /* the archive that holds the session, or NULL */
	const struct op_fleet_access *access; /* for a fleet */
	/* Optional. If it returns false, that origin's samples and statistics are left out. */
	op_origin_filter want_origin;
	const void *data;
	const struct op_notices *notices;
};

/* What "opreport --sessions" shows. What a format does not record stays zero. */
struct op_session_summary {
	uint64_t segments, bytes;
	uint64_t start, end; /* wall-clock nanoseconds */
	uint64_t samples, complete, truncated; /* of the sampled events only */
	struct op_stats stats;
	char host[65]; /* the host that wrote to the session last */
	bool live; /* a daemon is writing to the session */
	const char *foreign_format; /* the format's name if another tool wrote it, else NULL */
};

/* The samples that an archive must hold. */
struct op_archive_scope {
	bool by_time; /* if false, the times are ignored */
	uint64_t start, end; /* wall-clock nanoseconds */
	bool (*has_image)(const void *data, const char *path);
	const void *data;
};

/*
 * Another profiler's rules for mapping addresses to symbols, which a reader attaches to its images
 * so that reports show that profiler's figures. If the image has symbols at all, a sample outside
 * every one of them is left out of the reports by symbol.
 */
struct op_naming {
	const char *tool; /* the profiler's name, for messages */
	/* Returns a warning if the binary is missing or may not be the sampled one, else NULL. */
	op_must_check struct op_error *(*check_binary)(const struct op_ident *ident,
						       struct op_binary *binary);
	bool (*has_symbols)(struct op_binary *binary);
	bool (*find_function)(struct op_binary *binary, uint64_t offset, struct op_function *out);
};

struct op_session_reader {
	const char *description; /* completes "LOCATION is ..." in messages */
	/* enum op_profile_trait. The query never asks a reader for what these say that it lacks. */
	uint32_t traits;

	/* Whether to use this reader. Several may accept one location, and their samples add up. */
	bool (*recognise)(const char *location);
	/* Adds the session to @summary, without building a profile. NULL for a fleet. */
	op_must_check struct op_error *(*summarise)(const char *location,
						    struct op_session_summary *summary);
	/*
	 * Widens @span to cover the times in the range of @request that the session may have samples
	 * for, at a cost that does not grow with those. NULL if the traits have OP_NO_TIMES.
	 */
	op_must_check struct op_error *(*span)(const char *location,
					       const struct op_load_request *request,
					       struct op_time_span *span);
	/*
	 * Adds the session to @profile. A damaged file is no error: the reader loads the rest,
	 * names the file in a warning, and sets @profile->partial.
	 */
	op_must_check struct op_error *(*load)(const char *location,
					       const struct op_load_request *request,
					       struct op_profile *profile);
	/*
	 * Whether oparchive must copy the file or directory @name, which is relative to the
	 * location. It copies every file that no reader of the session rejects. NULL for a fleet.
	 */
	bool (*archives_file)(const char *name, const struct op_archive_scope *scope);
};

#endif
