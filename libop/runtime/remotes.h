/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Making and steering what remote.h reads through. Readers have no use for this. */
#ifndef OP_RUNTIME_REMOTES_H
#define OP_RUNTIME_REMOTES_H

#include "libop/base/pread.h"
#include "libop/runtime/remote.h"
#include "libop/unwind/unwind.h"
#include "module/uapi.h"

/* What all processes share: the worker, the cache of pages, and a bound on descriptors. */
struct op_remotes;

struct op_remotes *op_remotes_create(const struct op_notices *notices);
void op_remotes_destroy(struct op_remotes *remotes);
/* For tests: all memory comes from @reader, by its addresses. */
void op_remotes_replace(struct op_remotes *remotes, struct op_file_reader reader);

/*
 * Returns NULL if there is no memory. Once the process has gone, @parent's memory is read in its
 * place, unless that is 0. This suits readers that check each object against the sample.
 */
struct op_remote *op_remote_create(struct op_remotes *remotes, uint32_t tgid, uint32_t parent);
void op_remote_destroy(struct op_remote *memory);
/* Begins the reads for a stack that thread @tid had at @time (monotonic). */
void op_remote_begin(struct op_remote *memory, uint32_t tid, uint64_t time);

/*
 * Follows @recipe for that thread, as its memory is now. Returns the number of words, with the tag,
 * which last until the next call on any process.
 */
uint32_t op_remote_follow(struct op_remote *memory, const struct op_recipe *recipe,
			  const struct op_regs *regs, const uint64_t **words);

#endif
