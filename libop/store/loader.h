/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The state of loading a segment, and its steps. load_segment.c takes them for a whole segment or its
 * summary, and walk.c for one commit at a time.
 */
#ifndef OP_STORE_LOADER_H
#define OP_STORE_LOADER_H

#include "libop/store/commit.h"
#include "libop/store/load_segment.h"
#include "libop/store/processes.h"
#include "libop/store/tree.h"

struct stored_context {
	struct op_context context; /* its strings are the profile's */
	bool present;
	/*
	 * Caches the profile's context for the last event and stack end, to save most rows a
	 * lookup.
	 */
	uint32_t event, end, index;
	bool in_series;
};

/* A counts block is decoded only once every image is known, since its callers can be in any. */
struct deferred_counts {
	uint32_t number;
	const char *file;
	uint64_t end; /* of the block, in its file */
	size_t at, size; /* in op_segment_loader.counts, still compressed */
	bool compressed;
};

/* A runtime's function, and the block that it came in. */
struct loaded_definition {
	uint32_t number;
	uint64_t end;
	struct op_function function;
};

struct op_segment_loader {
	const struct op_load_request *request;
	struct op_profile *profile;
	struct op_block_reader blocks;
	uint32_t all_images; /* the image that stands for all, if images are not wanted */

	/* The remaining members describe the segment that is being loaded. */
	int dir;
	const char *path;
	struct op_commit_log log;
	uint32_t origin;
	OP_VEC(uint32_t) events, images; /* the profile's indexes, by number */
	OP_VEC(struct stored_context) contexts;
	struct op_stored_processes processes;
	struct op_tree_reader tree;
	OP_VEC(struct deferred_counts) deferred;
	bool lists_definitions;
	OP_VEC(struct loaded_definition) definitions;
	struct op_buffer counts;
	struct op_strings file_names;
	uint64_t samples_read;
	bool warned;
};

/* Forgets the last segment. The next is in the directory @dir, which messages call @path. */
void op_loader_begin_segment(struct op_segment_loader *l, int dir, const char *path);
/* Warns that the segment's file @name is damaged, and marks the profile as partial. */
void op_loader_warn_damaged(struct op_segment_loader *l, const char *name);

/*
 * Reads all of a segment into memory, and leaves its counts in l->deferred. Sets *@wanted unless
 * the request needs none of them.
 */
op_must_check struct op_error *op_loader_read_tables(struct op_segment_loader *l, int dir,
						     const char *path, bool *abandoned,
						     bool *wanted);
/* Reads the payload of a block of contexts. Damage fails @r. */
op_must_check struct op_error *op_loader_read_contexts(struct op_segment_loader *l,
						       struct op_reader *r);
/* Reads the origin and the events from l->log. l->events stays empty if it is unwanted or damaged. */
op_must_check struct op_error *op_loader_read_description(struct op_segment_loader *l,
							  bool *wanted);

op_must_check struct op_error *op_loader_add_counts(struct op_segment_loader *l,
						    const struct deferred_counts *block);
/* Whether a summary's minutes are as good as ticks, for the contexts that have been read from it. */
bool op_loader_minutes_will_do(const struct op_segment_loader *l);
/* Adds a summary's counts, from the current block on. @tick is that of its segment. */
op_must_check struct op_error *op_loader_add_summary_counts(struct op_segment_loader *l,
							    uint64_t tick);
/* Adds the unsampled applications of l->log. */
op_must_check struct op_error *op_loader_add_unsampled(struct op_segment_loader *l);

#endif
