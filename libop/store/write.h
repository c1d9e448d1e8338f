/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Writing a session. The open segment's tables are a profile that the caller fills; a commit
 * stores what is new in it, and empties its samples and statistics.
 */
#ifndef OP_STORE_WRITE_H
#define OP_STORE_WRITE_H

#include "libop/profile/profile.h"
#include "libop/store/disk.h"

struct op_store;

/**
 * op_store_create() - prepare to add segments to a session; touches no file yet
 * @place, @origin, @events: must outlast the store. Contexts have origin 0, and index @events.
 * @tick: the samples' times must be multiples of this
 */
op_must_check struct op_error *op_store_create(const struct op_store_location *place,
					       const struct op_origin *origin,
					       const struct op_event *events, uint32_t n_events,
					       uint64_t tick, struct op_store **out);
/* Drops what has not been committed. */
void op_store_destroy(struct op_store *store);

/*
 * The profile to fill, whose address never changes. A commit frees its saved machine code.
 * Just before a commit, the processes of its samples may be changed in place.
 */
struct op_profile *op_store_tables(struct op_store *store);

/**
 * op_store_commit() - store the samples and statistics of a stretch of wall-clock time
 * @close: also end the segment, even on failure: the tables are then empty
 *
 * On failure the samples are counted as lost to the disk, earlier data is as it was, and the next
 * commit tries again.
 */
op_must_check struct op_error *op_store_commit(struct op_store *store, uint64_t start, uint64_t end,
					       bool close);

/*
 * Commits and ends the segment, in a recording that goes on. The segment is marked as closed only
 * once the next is on the disk, so that a crash at any moment leaves one that readers warn about.
 */
op_must_check struct op_error *op_store_roll_over(struct op_store *store, uint64_t start,
						  uint64_t end);
/* Closes the segment that was rolled over, if any, without waiting for the next. */
void op_store_close_previous(struct op_store *store);

/* Whether the tables have reached the size at which the segment should be closed. */
bool op_store_is_full(const struct op_store *store);
/* Whether so many rows of samples wait that they should be committed, which needs memory for each. */
bool op_store_needs_commit(const struct op_store *store);
/* The open segment's name, or NULL if it is not on the disk yet. */
const char *op_store_segment(const struct op_store *store);

/* Whether the session that holds the open segment now has another name. */
bool op_store_was_moved(const struct op_store *store);

/* What has been committed, or lost, since op_store_create(). */
struct op_store_totals {
	uint64_t samples, complete, truncated, lost;
};

struct op_store_totals op_store_totals(const struct op_store *store);

/* Whether a commit would write anything. */
bool op_store_has_news(const struct op_store *store);

#endif
