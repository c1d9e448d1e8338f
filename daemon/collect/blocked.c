// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/collect/blocked.h"

#include "daemon/collect/collect.h"
#include "daemon/collect/uprobe_fixup.h"
#include "daemon/source/sleepers/proc.h"
#include "libop/base/cgroup.h"
#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/runtime/runtimes.h"

/* Few stacks are copied in this way, so they can be larger than a sample's. */
#define DEFAULT_STACK_SIZE (512 << 10)
/* A wait without a stack is looked at once it has lasted this long. */
#define STACKLESS_NS (50 * OP_NS_PER_MS)
/* Searches are rationed by a rough cost, so that a flood of losses causes no flood of them. */
#define SEARCH_NS (5 * OP_NS_PER_MS)
#define SEARCH_PER_THREAD_NS 5000ULL
#define SEARCH_BURST_NS (100 * OP_NS_PER_MS)
/* After a loss, the stacks that were dropped must be freed before they are copied again. */
#define BACKLOG_MAX (1 << 20)
/* A thread that has slept for long may have its frames in swap, and each retry gets a page further. */
#define RETRIES_MAX 32
#define RETRY_NS (50 * OP_NS_PER_MS)
/* Memory that has been silent for this long is no reason to put off a flush. */
#define SILENT_NS OP_NS_PER_S

struct op_error *op_blocked_init(struct op_blocked *b, const struct op_source_config *config)
{
	const struct op_settings *settings = config->settings;
	const struct op_copy_limits limits = {
		.stack_size = settings->stack_size ?: DEFAULT_STACK_SIZE,
		.follows_frame_pointers = settings->go_stacks,
	};
	struct op_error *no_bpf;

	if (!settings->off_cpu)
		return NULL;
	*b = (struct op_blocked){ .settings = settings,
				  .notices = config->notices,
				  .is_paused = settings->paused };
	OP_TRY(op_finder_create(&limits, &no_bpf, &b->finder));
	if (no_bpf && !settings->on_exec)
		op_warnf(b->notices, no_bpf->code,
			 "run a build with BPF as root, on Linux 5.15 or later with BTF",
			 "threads that are already blocked will lack their kernel frames: %s",
			 no_bpf->message);
	op_error_destroy(no_bpf);
	return NULL;
}

void op_blocked_deinit(struct op_blocked *b)
{
	op_sleepers_clear(&b->to_copy);
	op_sleepers_clear(&b->postponed);
	op_finder_destroy(op_take(b->finder));
}

int op_blocked_fd(const struct op_blocked *b)
{
	return b->finder ? op_finder_fd(b->finder) : -1;
}

bool op_blocked_awaits_stacks(const struct op_blocked *b)
{
	return b->finder && !b->is_paused &&
	       (b->to_copy.first || op_finder_is_busy(b->finder) ||
		(b->postponed.first && op_clock_ns(CLOCK_MONOTONIC) < b->postponed_at + SILENT_NS));
}

static void warn_once(struct op_blocked *b, struct op_error *err)
{
	if (!err || b->has_warned) {
		op_error_destroy(err);
		return;
	}
	b->has_warned = true;
	op_warn(b->notices, op_error_wrap(err, "threads that are already blocked will be missed"));
}

static op_must_check struct op_error *add_threads(void *data, const char *dir, uint64_t id)
{
	op_auto_free char *path = op_format("%s/cgroup.threads", dir);
	struct op_ids *tids = data;
	char line[32];

	OP_TRY_ALLOC(path);

	op_auto_fclose FILE *list = fopen(path, "re");

	while (list && fgets(line, sizeof(line), list))
		OP_TRY(op_vec_push(tids, (uint32_t)strtoul(line, NULL, 10)));
	return NULL;
}

static op_must_check struct op_error *list_cgroup(const char *dir, struct op_ids *tids)
{
	OP_TRY(op_walk_cgroups(dir, add_threads, tids));
	/* A thread outside our pid namespace is listed as 0. */
	op_vec_keep(tid, tids, *tid);
	op_ids_sort_unique(tids);
	return NULL;
}

static bool is_foreign(uint32_t tgid)
{
	return readlink(op_short_path("/proc/%u/cwd", tgid), (char[1]){ 0 }, 1) < 0 &&
	       errno == EACCES;
}

/* The collector knows just the processes that the source follows, even those that were orphaned. */
static op_must_check struct op_error *list_processes(const struct op_collector *c,
						     struct op_ids *tgids)
{
	if (!c->blocked.settings->pids.n)
		return op_ids_of_processes(tgids);
	op_map_each(slot, &c->tasks.threads) {
		const struct op_thread *thread = slot->value;

		if (!thread->exited_at)
			OP_TRY(op_vec_push(tgids, thread->process->tgid));
	}
	op_ids_sort_unique(tgids);
	/* No source can attach to such a process, so the end of its wait would never be seen. */
	op_vec_keep(tgid, tgids, !is_foreign(*tgid));
	return NULL;
}

static op_must_check struct op_error *list_profiled(const struct op_collector *c,
						    struct op_ids *tids)
{
	const struct op_settings *settings = c->blocked.settings;
	op_auto_vec struct op_ids tgids = { 0 }, threads = { 0 };

	if (settings->cgroup)
		return list_cgroup(settings->cgroup, tids);
	OP_TRY(list_processes(c, &tgids));
	op_vec_each(tgid, &tgids) {
		OP_TRY(op_ids_of_threads(*tgid, &threads));
		op_vec_each(tid, &threads)
			OP_TRY(op_vec_push(tids, *tid));
	}
	return NULL;
}

static op_must_check struct op_error *start_search(struct op_collector *c, uint64_t now)
{
	struct op_blocked *b = &c->blocked;
	op_auto_vec struct op_ids tids = { 0 };

	b->next_search = now + STACKLESS_NS;
	if (b->wants_all) {
		b->wants_all = false;
		op_sleepers_clear(&b->to_copy);
		op_finder_cancel(b->finder);
		OP_TRY(list_profiled(c, &tids));
	} else {
		OP_TRY(op_off_cpu_list_stackless(&c->off_cpu, now - STACKLESS_NS, &tids));
	}
	if (!tids.n)
		return NULL;
	op_ration_charge(&b->searching, OP_RATION_PARTS, SEARCH_NS + tids.n * SEARCH_PER_THREAD_NS);
	if (c->source->ops->watch)
		OP_TRY(c->source->ops->watch(c->source, &tids));
	op_vec_each(tid, &tids)
		OP_TRY(op_off_cpu_expect(&c->off_cpu, *tid, now));
	op_finder_search(b->finder, &tids, now);
	return NULL;
}

static void search_if_due(struct op_collector *c)
{
	struct op_blocked *b = &c->blocked;
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);

	if (!b->is_paused && now >= b->next_search &&
	    op_ration_allows(&b->searching, OP_RATION_PARTS, SEARCH_BURST_NS) &&
	    !op_finder_is_searching(b->finder))
		warn_once(b, start_search(c, now));
}

void op_blocked_resume(struct op_collector *c)
{
	if (!c->blocked.finder)
		return;
	/* No wait is open, and a flush during the search would count some without their stacks. */
	c->off_cpu.flushed_at = op_clock_ns(CLOCK_MONOTONIC);
	c->blocked.is_paused = false;
	c->blocked.wants_all = true;
	c->blocked.next_search = 0;
	c->blocked.searching = (struct op_ration){ 0 };
	search_if_due(c);
}

static void capture_sleeper(struct op_collector *c, const struct op_thread *thread,
			    struct op_record *record)
{
	struct op_sample_record *sample = &record->sample;
	struct op_record corrected;

	sample->weight = 1;
	if (!sample->n_kernel && !sample->regs.word_size) {
		op_capture_no_stack(thread, record, c->depth, c->scratch);
		return;
	}
	if (!sample->n_kernel) {
		sample->in_kernel = false;
		sample->ip = sample->regs.r[OP_REG_IP];
	}
	if (op_uprobe_fix_sample(&c->uprobe_lengths, thread, record, &corrected))
		record = &corrected;
	op_capture(c->images, c->unwinder, thread, record, c->depth, c->scratch);
}

/* What a recipe reads is exact if the thread is still in the same wait afterwards. */
static void follow_recipe(const struct op_thread *thread, const struct op_sleeper *sleeper,
			  struct op_sample_record *sample)
{
	if (!thread->process->runtimes || !sleeper->copy ||
	    sample->regs.word_size != sizeof(uint64_t))
		return;
	sample->n_words = op_runtime_set_follow(thread->process->runtimes, thread->tid,
						&sample->regs, &sample->words);
	if (sample->n_words && !op_proc_still_waits(sleeper))
		sample->n_words = 0;
	/* One that waited for a CPU may have got it. */
	sample->words_are_late = sample->runnable;
}

/* The unwinder blames the program for what this way of reading a thread has left out. */
static enum op_stack_end true_end(const struct op_sleeper *sleeper, enum op_stack_end end)
{
	bool lacks_rule = end == OP_END_BAD_RULE || end == OP_END_NO_RULE;

	if (!sleeper->copy && (end == OP_END_COPY || lacks_rule))
		return OP_END_NOT_COPIED;
	return sleeper->word_size && lacks_rule ? OP_END_NO_REGISTER : end;
}

static op_must_check struct op_error *
take_sleeper(struct op_collector *c, const struct op_sleeper *sleeper, bool *wants_copy)
{
	const struct op_sample_record *sample = &sleeper->record.sample;
	bool may_get_more =
		!sleeper->copy && (sleeper->word_size || (c->depth && sample->regs.word_size));
	struct op_found_wait found = { .asked_at = sleeper->asked_at,
				       .switches = sleeper->switches,
				       .runnable = sample->runnable,
				       .is_partial = may_get_more };
	struct op_record record = sleeper->record;
	struct op_thread *thread;

	if (!op_off_cpu_expects(&c->off_cpu, record.tid, sleeper->asked_at))
		return NULL;
	record.type = OP_RECORD_SWITCH_OUT;
	record.time = c->horizon;
	record.sample.in_kernel = true;
	OP_TRY(op_tasks_find(&c->tasks, &record, &thread));
	if (thread->exited_at)
		return NULL;
	follow_recipe(thread, sleeper, &record.sample);
	capture_sleeper(c, thread, &record);
	c->scratch->labels.end = true_end(sleeper, c->scratch->labels.end);
	found.is_partial |= sleeper->copy && sleeper->retries < RETRIES_MAX &&
			    op_runtime_set_was_slow(thread->process->runtimes, c->horizon);
	return op_off_cpu_found(&c->off_cpu, c->scratch, &found, wants_copy);
}

static void postpone(struct op_collector *c, struct op_sleeper *sleeper)
{
	op_sleeper_drop_copy(sleeper);
	sleeper->retries++;
	op_sleepers_push(&c->blocked.postponed, sleeper);
	c->blocked.postponed_at = c->horizon;
}

static void retry_postponed(struct op_collector *c)
{
	struct op_blocked *b = &c->blocked;
	struct op_sleepers left = { 0 };
	const struct op_process *asked = NULL;
	bool answers = false;

	if (c->horizon < b->next_retry)
		return;
	b->next_retry = c->horizon + RETRY_NS;
	for (struct op_sleeper *sleeper; (sleeper = op_sleepers_pop(&b->postponed));) {
		const struct op_thread *thread = op_map_get(&c->tasks.threads, sleeper->record.tid);

		if (!thread ||
		    !op_off_cpu_expects(&c->off_cpu, sleeper->record.tid, sleeper->asked_at)) {
			op_sleeper_destroy(sleeper);
			continue;
		}
		if (thread->process != asked) {
			asked = thread->process;
			answers = op_runtime_set_answers(asked->runtimes);
		}
		op_sleepers_push(answers ? &b->to_copy : &left, sleeper);
	}
	b->postponed = left;
}

void op_blocked_poll(struct op_collector *c)
{
	struct op_sleepers found = { 0 };
	struct op_blocked *b = &c->blocked;

	if (!b->finder)
		return;
	warn_once(b, op_finder_take(b->finder, c->horizon, &found));
	for (struct op_sleeper *sleeper; (sleeper = op_sleepers_pop(&found));) {
		bool wants_copy = false;

		if (op_failed(take_sleeper(c, sleeper, &wants_copy)))
			op_queue_count(c->queue, OP_STAT_SWITCHES_LOST, 1);
		if (!wants_copy)
			op_sleeper_destroy(sleeper);
		else if (sleeper->copy)
			postpone(c, sleeper);
		else
			op_sleepers_push(&b->to_copy, sleeper);
	}
	retry_postponed(c);
	if (op_off_cpu_backlog(&c->off_cpu) <= BACKLOG_MAX)
		op_finder_copy(b->finder, &b->to_copy);
	search_if_due(c);
}
