/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The one query: from a profile specification to a selected, merged and named profile. */
#ifndef OP_QUERY_QUERY_H
#define OP_QUERY_QUERY_H

#include "libop/base/vec.h"
#include "libop/debuginfo/binary.h"
#include "libop/fleet/access.h"
#include "libop/query/facets.h"

struct op_result;

/* A list of strings, which it owns. */
struct op_words {
	char **v;
	size_t n, cap;
};

op_must_check struct op_error *op_words_add(struct op_words *words, const char *word);
/* Adds each item of a comma list, in which "\," is a comma. */
op_must_check struct op_error *op_words_split(struct op_words *words, const char *list);
bool op_words_have(const struct op_words *words, const char *word);
void op_words_deinit(struct op_words *words);

/* What the caller needs in the result. The query does not read or compute anything else. */
enum op_want {
	OP_WANT_SYMBOLS = 1 << 0,
	OP_WANT_STACKS = 1 << 1, /* implies symbols; fails for a session that has only arcs */
	OP_WANT_CALLS = 1 << 2, /* like OP_WANT_STACKS, but caller-callee arcs are enough */
	OP_WANT_CALL_SITES = 1 << 3, /* frames are told apart by address, not just by function */
	OP_WANT_TIMES = 1 << 4,
	OP_WANT_LINES = 1 << 5, /* symbols get a file and a line */
	OP_WANT_INLINES = 1 << 6, /* inlined calls are symbols and frames of their own */
	OP_WANT_EXCLUDED = 1 << 7, /* keeps the entries of excluded symbols */
	OP_WANT_ANY_COLUMNS = 1 << 8, /* columns may differ in more than one way at once */
	OP_WANT_EVENT_COLUMNS = 1 << 9, /* a column per event: threads and CPUs are merged */
	OP_WANT_EMPTY = 1 << 10, /* finding no samples is no error */
	OP_WANT_COMPARISON = 1 << 11, /* "{ OLD } { NEW }" is allowed */
	OP_WANT_ALL_EVENTS = 1 << 12, /* also select off-CPU and probe events that are not named */
	/*
	 * Also select the entries tagged OP_PROBE_LATE, which time calls that are already counted.
	 */
	OP_WANT_LATE_RETURNS = 1 << 13,
	/* A sample's worth may depend on the times selected, which saves reading any others. */
	OP_WANT_OWN_UNITS = 1 << 14,
	/* A verdict rests on the comparison: its sides must differ, and no filter may empty one. */
	OP_WANT_VERDICT = 1 << 15,
	OP_WANT_PROCESSES = 1 << 16, /* samples get their process, if it was kept */
	OP_WANT_SOURCES = 1 << 17, /* source files will be shown: see op_may_show_script() */
	/* Samples are summed over time, and their times kept apart, in bounded memory: see slices.h. */
	OP_WANT_SERIES = 1 << 18,
	/* Only the tasks' load is shown, so entries need no true sites, and no IDs of tasks or CPUs. */
	OP_WANT_LOAD_ONLY = 1 << 19,
	OP_WANT_TASK_IDS = 1 << 20, /* keeps those IDs all the same */
	OP_WANT_NEW_SIDE_ONLY = 1 << 21, /* the old side of a comparison is not read */
	/* These three say what the report does not show, which a fleet then need not send. */
	OP_WANT_POOLED = 1 << 22, /* it does not show the host or the cgroup of a sample */
	OP_WANT_NO_ADDRESSES = 1 << 23, /* it does not show where in its function a leaf is */
	OP_WANT_NO_IMAGES = 1 << 24,
	/* Entries come in an order that rests only on what they are, and not on how they were read. */
	OP_WANT_ORDER = 1 << 25,
};

enum op_merge {
	OP_MERGE_CPU = 1 << 0,
	OP_MERGE_LIB = 1 << 1,
	OP_MERGE_TID = 1 << 2,
	OP_MERGE_TGID = 1 << 3, /* implies tid */
	OP_MERGE_UNIT_MASK = 1 << 4,
	OP_MERGE_ALL = (1 << 5) - 1
};

enum op_hide {
	OP_HIDE_NOTHING = 0,
	OP_HIDE_KERNEL = 1 << 0,
	/* The kernel is reached through the libraries, so it is hidden with them. */
	OP_HIDE_LIBRARIES = 1 << 1 | OP_HIDE_KERNEL
};

enum op_demangling {
	OP_DEMANGLE_NORMAL,
	OP_DEMANGLE_NONE,
	OP_DEMANGLE_SMART
};

/*
 * A zeroed query asks for the current session's totals by image. It owns its strings, and any of
 * them may be NULL.
 */
struct op_query {
	struct op_words spec; /* the profile specification */
	char *session_dir;
	char *fleet; /* the URL of a fleet to read in place of sessions */
	bool fleet_is_default; /* it gives way to any directory, session or archive that is named */
	const struct op_fleet_access *access; /* needed with @fleet; it is the caller's */
	char *root;
	char *vmlinux; /* overrides the vmlinux that was named when recording */
	struct op_words image_paths;
	uint32_t want; /* enum op_want */
	uint32_t merge; /* enum op_merge */
	enum op_demangling demangling;
	uint32_t hide; /* enum op_hide */
	bool exclude_dependent;
	bool native; /* leaves out the frames of runtimes, and folds no native frame */
	bool wall; /* one column, in microseconds: CPU time plus blocked time */
	bool probes; /* probe hits in place of samples */
	struct op_words include_symbols, exclude_symbols; /* names of leaf functions */
	char *focus, *ignore; /* extended regular expressions, matched against every frame */
	struct op_narrowing narrowing; /* its strings are the caller's */
	/* The bins of OP_WANT_SERIES. Without a step, they are as short as its memory allows. */
	struct op_grid grid;
	const struct op_notices *notices; /* gets the warnings about the profile's health */
	/*
	 * The old side's query, if the sides of a comparison have options of their own. Running this
	 * query gives that one all that shapes the report, and its @notices.
	 */
	struct op_query *old;
};

void op_query_deinit(struct op_query *query);

/* @query must outlive the result. It can be run again, to follow a live session. */
op_must_check struct op_error *op_query_run(const struct op_query *query, struct op_result **out);
/* Finds, without reading any sample, the faults of its words, its patterns and its sessions. */
op_must_check struct op_error *op_query_check(const struct op_query *query);
/* Lists the session directories in which a daemon is writing what the query would read. */
op_must_check struct op_error *op_query_recordings(const struct op_query *query,
						   struct op_words *dirs);
/* Quickly finds a span that holds all the samples that the query can select on its new side. */
op_must_check struct op_error *op_query_span(const struct op_query *query,
					     struct op_time_span *span);

#endif
