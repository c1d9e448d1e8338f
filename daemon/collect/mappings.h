/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What one process has mapped, at the time of the record in hand.
 *
 * Records are handled some time after they were made, but /proc and files show the present. So
 * what is learned from those goes into a later view, which takes effect when the records reach the
 * time of the reading.
 */
#ifndef OP_DAEMON_COLLECT_MAPPINGS_H
#define OP_DAEMON_COLLECT_MAPPINGS_H

#include "daemon/collect/identity.h"
#include "daemon/write/hit.h"
#include "libop/base/ration.h"

struct op_later_view {
	uint64_t from; /* 0 if there is no such view */
	struct op_address_space space;
	bool is_snapshot; /* it was read whole from /proc, and owes nothing to the present view */
	bool is_pruned; /* it is the present view without the mappings that /proc no longer lists */
	/* A snapshot replaces these two of the process as well. */
	struct op_image *exe;
	enum op_stack_end gap;
};

/* One program in one process: an exec makes a new one. */
struct op_process {
	uint32_t tgid;
	uint32_t n_threads;
	enum op_task_kind kind;
	struct op_identity identity;
	struct op_address_space space;
	struct op_image *exe; /* may be NULL */
	enum op_stack_end gap; /* the reason why @space may lack mappings, or 0 */
	struct op_later_view later;
	struct op_runtime_set *runtimes; /* may be NULL */
	bool in_target; /* --pid named it, or one of its ancestors */
	bool wants_exe; /* it has exec'ed, and the next mapping is its executable */
	bool wants_read; /* it began with mappings that were not noted */
	bool in_exec; /* it has not been seen in user mode since it exec'ed */
	bool moved_exe; /* it has moved text of its executable */
	uint64_t uprobe_slots; /* the address of the page of uprobe out-of-line slots, or 0 */
	/* Text that was replaced by memory which could not yet be compared with it. */
	struct op_mapping unchecked;
	struct op_ration comparisons; /* of new mappings with the text that they replace */
	uint64_t known_at; /* when all its mappings were last known: at an exec, or from /proc */
	uint64_t read_at; /* when /proc gave its mappings; they cover all older notes */
	uint64_t next_read; /* until then it stays unknown if it becomes stale again */
	uint64_t searched_at; /* when /proc was last searched for an unmapped address */
	uint64_t mapped_at, pruned_at; /* when a mapping was last added, and dead ones dropped */
	size_t prune_above; /* the number of mappings that makes it worth looking for dead ones */
};

void op_mappings_deinit(struct op_process *process);
/* Puts the later view into effect if @time has reached it. Call it before all that follows. */
void op_mappings_advance(struct op_process *process, uint64_t time);

/* Applies the note of a mapping. Notes may be missing until @lost_until. */
op_must_check struct op_error *op_mappings_add(struct op_images *images, struct op_process *process,
					       const struct op_map_desc *map, uint64_t time,
					       uint64_t lost_until);
/* Gives @child, which has just been forked, the mappings of @parent. */
op_must_check struct op_error *op_mappings_inherit(struct op_images *images,
						   struct op_process *child,
						   const struct op_process *parent, uint64_t time);
/*
 * Reads a snapshot through thread @tid. If the process was last known before @lost_until, then only
 * those of its mappings that cannot have changed stay in effect meanwhile.
 */
op_must_check struct op_error *op_mappings_read(struct op_images *images,
						struct op_process *process, uint32_t tid,
						uint64_t lost_until);
/* Learns what it can from the fact that thread @tid ran at @ip, in user mode. */
op_must_check struct op_error *op_mappings_sampled(struct op_images *images,
						   struct op_process *process, uint32_t tid,
						   uint64_t ip, uint64_t time);
/* The same for the @frames of one of its stacks. If it sets @changed, they must be found again. */
op_must_check struct op_error *op_mappings_check(struct op_images *images,
						 struct op_process *process, uint32_t tid,
						 const struct op_user_frame *frames, uint32_t n,
						 bool *changed);

/* No source notes an unmapping. This drops the mappings that /proc no longer lists. */
op_must_check struct op_error *op_mappings_prune(struct op_process *process, uint32_t tid);
/* Saves memory by dropping all but the executable and the libraries that it was linked with. */
void op_mappings_evict(struct op_process *process);

#endif
