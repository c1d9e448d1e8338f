// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A native function returns with the stack pointer and the return address that it was entered with,
 * so those two identify the call despite recursion, longjmp, exceptions and coroutines. Go moves
 * its stacks, and kernel probes record no stack pointer, so there the calls are matched by their
 * nesting within a goroutine or a thread.
 */
#include "daemon/collect/probe_calls.h"

#include <string.h>

#include "libop/base/hash.h"
#include "libop/base/search.h"
#include "libop/profile/probe_tag.h"
#include "libop/unwind/memory.h"

enum {
	OPEN_MAX = 1 << 16,
	SEARCH_MAX = 256 /* the most open calls that a return searches for its entry */
};

struct op_open_call {
	struct op_open_call *next;
	const struct op_probe_function *function;
	uint64_t return_to, gaps;
	bool counted; /* it has been counted already, as unfinished or untimed */
	size_t cap;
	struct op_hit *hit; /* holds its images */
};

void op_probe_calls_init(struct op_probe_calls *calls, struct op_queue *queue,
			 const struct op_source_config *config)
{
	*calls = (struct op_probe_calls){ .queue = queue, .set = config->probes };
	if (!calls->set)
		return;
	calls->app = config->settings->probe_app;
	calls->depth = config->settings->probe_stacks ? config->depth : 0;
	calls->daemon = (uint32_t)getpid();
}

const struct op_probe_point *op_probe_calls_point(const struct op_probe_calls *calls,
						  const struct op_record *record)
{
	if (!calls->set || record->sample.probe >= calls->set->points.n ||
	    record->tgid == calls->daemon)
		return NULL;
	return op_probe_point_at(calls->set, record->sample.probe);
}

bool op_probe_calls_wanted(const struct op_probe_calls *calls, const struct op_process *process)
{
	return !calls->app || (process->exe && !strcmp(op_image_path(process->exe), calls->app));
}

static void emit(struct op_probe_calls *calls, const struct op_hit *hit, uint32_t tag, uint64_t ns)
{
	struct op_hit *room = op_queue_reserve(calls->queue, op_hit_size(hit));

	if (!room) {
		op_queue_count(calls->queue, OP_STAT_PROBES_MISSED, 1);
		return;
	}
	memcpy(room, hit, op_hit_size(hit));
	room->time += ns;
	room->labels.tag = tag;
	room->weight = room->peak = ns;
	op_queue_add(calls->queue, room);
}

static void count_unfinished(struct op_probe_calls *calls, struct op_open_call *call)
{
	if (!call->counted)
		emit(calls, call->hit, OP_PROBE_UNFINISHED, 0);
	call->counted = true;
}

/* Removes the call at *@link from its list, counting it as unfinished if it is uncounted. */
static void close_call(struct op_probe_calls *calls, struct op_open_call **link)
{
	struct op_open_call *call = *link;

	count_unfinished(calls, call);
	op_hit_release(call->hit);
	*link = call->next;
	call->next = calls->spare;
	calls->spare = call;
	calls->n_open--;
}

static uint64_t key_of(const struct op_record *record, bool in_kernel, bool is_go, int64_t pops)
{
	const uint64_t *regs = record->sample.regs.r;
	uint64_t place = is_go ? regs[OP_REG_GOROUTINE] : regs[OP_REG_SP] + (uint64_t)pops;

	if (in_kernel)
		return op_hash_mix(0, record->tid ?: -(uint64_t)record->cpu - 1);
	return op_hash_mix(op_hash_mix(1 + is_go, record->tgid), place);
}

/* Returns 0 for a kernel probe. @link_word is as in struct op_last_step. */
static uint64_t return_address(const struct op_probe_point *point, const struct op_record *record,
			       unsigned int link_word)
{
	const struct op_regs *regs = &record->sample.regs;
	const struct op_memory memory = { .copy = record->sample.stack,
					  .base = regs->r[OP_REG_SP] };
	uint64_t address = 0;

	if (!point->file || !regs->word_size)
		return 0;
#if OP_HAS_LINK_REGISTER
	if (!link_word)
		return op_unsigned_address(regs->r[OP_REG_LINK]);
#endif
	op_memory_read(&memory, memory.base + (link_word > 1 ? regs->word_size : 0),
		       regs->word_size, &address);
	return op_unsigned_address(address);
}

static void put_list(struct op_probe_calls *calls, uint64_t key, struct op_open_call *list)
{
	if (list && op_failed(op_map_set(&calls->open, key, list))) {
		while (list)
			close_call(calls, &list);
	}
	if (!list)
		op_map_remove(&calls->open, key);
}

static struct op_open_call *new_call(struct op_probe_calls *calls, size_t size)
{
	struct op_open_call *call = calls->spare = calls->spare ?: calloc(1, sizeof(*call));

	if (!call ||
	    ((!call->hit || size > call->cap) && !op_vec_grow(&call->hit, &call->cap, size, 1)))
		return NULL;
	calls->spare = call->next;
	return call;
}

/*
 * Closes the open calls at this stack pointer, except those that got here by a tail call. Returns
 * true if @function is one of those, which means that it has only looped back to its first
 * instruction.
 */
static bool drop_abandoned(struct op_probe_calls *calls, struct op_open_call **link,
			   const struct op_probe_function *function, uint64_t return_to,
			   uint64_t gaps)
{
	bool looping = false;

	while (*link) {
		const struct op_open_call *call = *link;

		if (call->return_to != return_to || call->gaps != gaps ||
		    (call->function == function && !function->loops)) {
			close_call(calls, link);
		} else {
			looping |= call->function == function;
			link = &(*link)->next;
		}
	}
	return looping;
}

void op_probe_calls_enter(struct op_probe_calls *calls, const struct op_probe_point *point,
			  const struct op_record *record, struct op_hit *hit)
{
	const struct op_probe_function *function = &calls->set->functions.v[point->function];
	uint64_t key = key_of(record, !point->file, function->is_go, 0);
	uint64_t return_to = return_address(point, record, 0);
	uint64_t gaps = calls->gaps + record->sample.weight;

	hit->labels.probe = function->name;
	if (!function->exits.n) {
		emit(calls, hit, OP_PROBE_COUNTED, 0);
		return;
	}

	struct op_open_call *list = op_map_get(&calls->open, key), *call = NULL;

	if (point->file && !function->is_go &&
	    drop_abandoned(calls, &list, function, return_to, gaps)) {
		put_list(calls, key, list);
		return;
	}
	if (calls->n_open < OPEN_MAX)
		call = new_call(calls, op_hit_size(hit));
	if (!call) {
		emit(calls, hit, function->timed ? OP_PROBE_UNFINISHED : OP_PROBE_COUNTED, 0);
		put_list(calls, key, list);
		return;
	}
	*call = (struct op_open_call){
		.next = list,
		.function = function,
		.return_to = return_to,
		.gaps = gaps,
		.counted = !function->timed,
		.cap = call->cap,
		.hit = call->hit,
	};
	op_hit_hold(memcpy(call->hit, hit, op_hit_size(hit)));
	calls->n_open++;
	if (!function->timed)
		emit(calls, hit, OP_PROBE_COUNTED, 0);
	put_list(calls, key, call);
}

OP_DEFINE_ORDER(compare_points, uint32_t, op_cmp(*a, *b))

static bool ends_at(const struct op_open_call *call, const struct op_record *record,
		    uint64_t return_to)
{
	const struct op_probe_function *function = call->function;

	return call->return_to == return_to &&
	       bsearch(&record->sample.probe, function->exits.v, function->exits.n,
		       sizeof(uint32_t), compare_points);
}

static void complete_call(struct op_probe_calls *calls, struct op_open_call **link,
			  const struct op_record *record)
{
	struct op_open_call *call = *link;
	uint64_t ns = record->time - op_min(call->hit->time, record->time);

	if (call->function->timed && call->gaps == calls->gaps + record->sample.weight) {
		emit(calls, call->hit, op_probe_bucket(ns) | (call->counted ? OP_PROBE_LATE : 0),
		     ns);
		call->counted = true;
	}
	close_call(calls, link);
}

/* Calls newer than the one that returns were abandoned, for example by a panic. */
static void leave_nested(struct op_probe_calls *calls, uint64_t key, const struct op_record *record,
			 uint64_t return_to)
{
	struct op_open_call *list = op_map_get(&calls->open, key), *own = list;

	for (int n = 0; own && !ends_at(own, record, return_to); n++)
		own = n < SEARCH_MAX ? own->next : NULL;
	if (!own)
		return;
	while (list != own)
		close_call(calls, &list);
	complete_call(calls, &list, record);
	put_list(calls, key, list);
}

void op_probe_calls_leave(struct op_probe_calls *calls, const struct op_probe_point *point,
			  const struct op_record *record)
{
	bool is_go = calls->set->functions.v[point->needed_by].is_go;
	uint64_t key = key_of(record, !point->file, is_go, point->last_step.pops);
	uint64_t return_to = return_address(point, record, point->last_step.link_word);

	if (!point->file || is_go) {
		leave_nested(calls, key, record, return_to);
		return;
	}
	for (struct op_open_call *list = op_map_remove(&calls->open, key); list;) {
		if (ends_at(list, record, return_to))
			complete_call(calls, &list, record);
		else
			close_call(calls, &list);
	}
}

static bool may_return(const struct op_probe_calls *calls, const struct op_tasks *tasks,
		       const struct op_open_call *call)
{
	const struct op_hit_labels *labels = &call->hit->labels;

	if (calls->n_open > OPEN_MAX / 2 && call->counted)
		return false;
	if (!call->function->file)
		return !labels->tid || op_map_get(&tasks->threads, labels->tid);
	return op_map_get(&tasks->processes, labels->tgid);
}

void op_probe_calls_flush(struct op_probe_calls *calls, const struct op_tasks *tasks)
{
	op_cleanup(op_map_deinit) struct op_map old = calls->open;

	calls->open = (struct op_map){ 0 };
	op_map_each(slot, &old) {
		struct op_open_call *list = slot->value;

		for (struct op_open_call **link = &list; *link;) {
			(*link)->counted |= !tasks;
			if (!tasks || !may_return(calls, tasks, *link)) {
				close_call(calls, link);
			} else {
				count_unfinished(calls, *link);
				link = &(*link)->next;
			}
		}
		put_list(calls, slot->key, list);
	}
}

void op_probe_calls_deinit(struct op_probe_calls *calls)
{
	op_probe_calls_flush(calls, NULL);
	while (calls->spare) {
		op_auto_free struct op_open_call *call = calls->spare;

		calls->spare = call->next;
		free(call->hit);
	}
}
