/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds threads that are off their CPUs, and copies their stacks, without stopping or signalling
 * them. It serves every source. Threads of its own do the work, so no call here blocks.
 *
 * A sleeper comes out twice: when it is found, and again with its user stack if that is asked for.
 */
#ifndef OP_DAEMON_SOURCE_SLEEPERS_FINDER_H
#define OP_DAEMON_SOURCE_SLEEPERS_FINDER_H

#include "daemon/source/sleepers/copy.h"
#include "libop/base/ids.h"

struct op_finder;

/* @no_bpf receives the reason why it will have to make do with /proc, or NULL. */
op_must_check struct op_error *op_finder_create(const struct op_copy_limits *limits,
						struct op_error **no_bpf, struct op_finder **out);
void op_finder_destroy(struct op_finder *finder);
/* Readable when op_finder_take() has something to give. */
int op_finder_fd(const struct op_finder *finder);

/* Whether the last search has yet to end. No other may be started until then. */
bool op_finder_is_searching(struct op_finder *finder);
/* Whether more sleepers are likely to come out soon. A worker that seems hung does not count. */
bool op_finder_is_busy(struct op_finder *finder);
/* Starts a search for the sleepers among @tids, and empties that list. */
void op_finder_search(struct op_finder *finder, struct op_ids *tids, uint64_t asked_at);
/* Takes all of @sleepers, to copy their stacks. One that has woken or cannot be read is dropped. */
void op_finder_copy(struct op_finder *finder, struct op_sleepers *sleepers);
/* Drops the copies that have been asked for and are not yet made. */
void op_finder_cancel(struct op_finder *finder);
/**
 * op_finder_take() - move to @out the sleepers that were read no later than @horizon
 *
 * Call it at least every second or so, since it also replaces a thread that is stuck.
 *
 * Return: what went wrong since the last call, if anything. @out is valid even then.
 */
op_must_check struct op_error *op_finder_take(struct op_finder *finder, uint64_t horizon,
					      struct op_sleepers *out);

#endif
