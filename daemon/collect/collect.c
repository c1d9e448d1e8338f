// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/collect/collect.h"

#include "daemon/collect/runtimes.h"
#include "daemon/collect/uprobe_fixup.h"
#include "libop/base/clock.h"
#include "libop/image/anonymous.h"

struct op_error *op_collector_init(struct op_collector *c, struct op_source *source,
				   struct op_queue *queue, const struct op_source_config *config)
{
	c->source = source;
	c->queue = c->off_cpu.queue = queue;
	c->depth = config->depth;
	c->times_samples = config->settings->max_overhead_ppm;
	op_probe_calls_init(&c->calls, queue, config);
	op_unsampled_init(&c->unsampled, queue, source, config);
	op_counters_init(&c->counters, queue, source, config);
	op_cpu_time_init(&c->cpu_time, queue, source, config);
	for (uint32_t i = 0; i < config->n_events; i++)
		if (config->events[i].kind == OP_EVENT_OFF_CPU)
			c->off_cpu.event = i;
	c->scratch = malloc(op_capture_size(c->depth));
	OP_TRY_ALLOC(c->scratch);
	OP_TRY(op_images_create(config->notices, &c->images));
	op_tasks_init(&c->tasks, c->images);
	c->tasks.command_lines = config->settings->command_lines;
	OP_TRY(op_collect_runtimes(config, &c->source, &c->tasks.runtimes));
	return op_unwinder_create(&c->unwinder);
}

/*
 * Queues the samples of process @tgid that were held back during exec, now that its executable is
 * known. A @tgid of 0 queues those of every process.
 */
static void release_exec_hits(struct op_collector *c, uint32_t tgid, struct op_image *exe)
{
	size_t kept = 0;

	op_vec_each(held, &c->exec_hits) {
		struct op_hit *hit = *held;

		if (tgid && hit->labels.tgid != tgid) {
			c->exec_hits.v[kept++] = hit;
			continue;
		}
		hit->labels.exe = exe;
		op_queue_add_copy(c->queue, hit);
		op_process_info_put(hit->labels.process);
		free(hit);
	}
	c->exec_hits.n = kept;
}

void op_collector_deinit(struct op_collector *c)
{
	op_vec_each(held, &c->exec_hits) {
		op_process_info_put((*held)->labels.process);
		free(*held);
	}
	op_vec_deinit(&c->exec_hits);
	op_blocked_deinit(&c->blocked);
	op_off_cpu_discard(&c->off_cpu);
	op_probe_calls_deinit(&c->calls);
	op_unsampled_deinit(&c->unsampled);
	op_counters_deinit(&c->counters);
	op_cpu_time_deinit(&c->cpu_time);
	op_map_deinit(&c->uprobe_lengths);
	c->source = NULL; /* It may be gone, and its recipes go with it. */
	op_tasks_deinit(&c->tasks);
	op_runtimes_destroy(c->tasks.runtimes);
	op_merge_deinit(&c->merger);
	op_unwinder_destroy(c->unwinder);
	op_images_destroy(c->images);
	free(c->scratch);
}

/* Holds a sample back during exec. Nothing is mapped yet, so it needs no image references. */
static op_must_check struct op_error *hold_exec_hit(struct op_collector *c,
						    const struct op_hit *hit)
{
	struct op_hit *copy = op_vec_reserve(&c->exec_hits, 1) ? malloc(op_hit_size(hit)) : NULL;

	OP_TRY_ALLOC(copy);
	op_process_info_get(hit->labels.process);
	c->exec_hits.v[c->exec_hits.n++] = memcpy(copy, hit, op_hit_size(hit));
	return NULL;
}

static void capture(struct op_collector *c, const struct op_thread *thread,
		    const struct op_record *record, uint32_t depth, struct op_hit *hit)
{
	struct op_record corrected;

	if (op_uprobe_fix_sample(&c->uprobe_lengths, thread, record, &corrected))
		record = &corrected;
	op_capture(c->images, c->unwinder, thread, record, depth, hit);
}

static op_must_check struct op_error *handle_sample(struct op_collector *c,
						    const struct op_record *record)
{
	struct op_hit *hit = op_queue_reserve(c->queue, op_capture_size(c->depth));
	struct op_thread *thread;

	if (!hit) {
		op_queue_count(c->queue, OP_STAT_LOST_BACKLOG, 1);
		return NULL;
	}
	OP_TRY(op_tasks_find(&c->tasks, record, &thread));
	op_jit_note_sample(thread->process->space.jit, record->time);
	capture(c, thread, record, c->depth, hit);
	op_cpu_time_sample(&c->cpu_time, hit);
	if (thread->process->wants_exe && !thread->process->space.n)
		return hold_exec_hit(c, hit);
	op_queue_add(c->queue, hit);
	return NULL;
}

static op_must_check struct op_error *handle_switch_out(struct op_collector *c,
							const struct op_record *record)
{
	struct op_thread *thread;

	OP_TRY(op_tasks_find(&c->tasks, record, &thread));
	/* The idle task waits for nothing, and one that has exited never returns. */
	if (!thread->tid || thread->exited_at)
		return NULL;
	if (record->sample.weight)
		capture(c, thread, record, c->depth, c->scratch);
	else
		op_capture_no_stack(thread, record, c->depth, c->scratch);
	return op_off_cpu_switch_out(&c->off_cpu, c->scratch, record->sample.runnable);
}

static op_must_check struct op_error *handle_probe(struct op_collector *c,
						   const struct op_record *record)
{
	const struct op_probe_point *point = op_probe_calls_point(&c->calls, record);
	struct op_thread *thread;

	if (!point)
		return NULL;
	OP_TRY(op_tasks_find(&c->tasks, record, &thread));
	if (point->file)
		OP_TRY(op_uprobe_note_hit(&c->uprobe_lengths, thread, record, point->length));
	if (!op_probe_calls_wanted(&c->calls, thread->process))
		return NULL;
	if (point->is_entry) {
		capture(c, thread, record, c->calls.depth, c->scratch);
		op_probe_calls_enter(&c->calls, point, record, c->scratch);
	}
	if (point->is_exit)
		op_probe_calls_leave(&c->calls, point, record);
	return NULL;
}

static op_must_check struct op_error *handle_task_record(struct op_collector *c,
							 const struct op_record *record)
{
	struct op_error *err = op_tasks_note(&c->tasks, record);

	if (record->type == OP_RECORD_EXIT)
		op_off_cpu_exit(&c->off_cpu, record->tid);
	if (record->type == OP_RECORD_FORK && record->tid == record->tgid)
		op_cpu_time_fork(&c->cpu_time, record->tgid);
	if (record->type == OP_RECORD_MAP || record->type == OP_RECORD_FORK)
		c->last_mapping = record->time;
	if (record->type == OP_RECORD_MAP && c->exec_hits.n) {
		const struct op_process *process = op_map_get(&c->tasks.processes, record->tgid);

		if (process && process->exe)
			release_exec_hits(c, process->tgid, process->exe);
	}
	return err;
}

static void handle_loss(struct op_collector *c, enum op_stat stat, uint64_t count)
{
	op_queue_count(c->queue, stat, count);
	if (stat == OP_STAT_NOTES_LOST)
		op_tasks_mark_stale(&c->tasks);
	if (stat == OP_STAT_PROBES_MISSED)
		op_probe_calls_gap(&c->calls);
	if (stat == OP_STAT_SWITCHES_LOST) {
		op_off_cpu_lose(&c->off_cpu, c->passed);
		c->blocked.wants_all = true;
	}
}

/* Reading this clock is a system call, so whole runs of samples are timed. */
static void time_samples(struct op_collector *c, bool at_sample)
{
	if (!c->times_samples || at_sample == (c->run_began != 0))
		return;

	uint64_t now = op_clock_ns(CLOCK_THREAD_CPUTIME_ID);

	if (!at_sample)
		c->samples_ns += now - c->run_began;
	c->run_began = at_sample ? now : 0;
}

/* Only a lack of memory can fail here. It costs one record, which is counted as lost. */
static void handle_record(void *data, const struct op_record *record)
{
	struct op_collector *c = data;
	struct op_record corrected;

	record = op_counters_correct(&c->counters, record, &corrected);
	time_samples(c, record->type == OP_RECORD_SAMPLE ||
				(record->type == OP_RECORD_SWITCH_OUT && record->sample.weight));
	op_unsampled_note(&c->unsampled, &c->tasks, record);
	switch (record->type) {
	case OP_RECORD_SAMPLE:
		if (op_failed(handle_sample(c, record)))
			handle_loss(c, OP_STAT_LOST_BACKLOG, 1);
		break;
	case OP_RECORD_SWITCH_OUT:
		if (op_failed(handle_switch_out(c, record)))
			handle_loss(c, OP_STAT_SWITCHES_LOST, 1);
		break;
	case OP_RECORD_SWITCH_IN:
		op_off_cpu_switch_in(&c->off_cpu, record->tid, record->time);
		break;
	case OP_RECORD_KERNEL_CODE:
		if (op_failed(op_queue_add_note(c->queue, &record->code)))
			handle_loss(c, OP_STAT_NOTES_LOST, 1);
		break;
	case OP_RECORD_LOST:
		handle_loss(c, record->lost.stat, record->lost.count);
		break;
	case OP_RECORD_PROBE:
		if (op_failed(handle_probe(c, record)))
			handle_loss(c, OP_STAT_PROBES_MISSED, 1);
		break;
	default:
		if (op_failed(handle_task_record(c, record)))
			handle_loss(c, OP_STAT_NOTES_LOST, 1);
	}
}

static void count_runtime_stacks(struct op_collector *c)
{
	struct op_record count;

	while (c->tasks.runtimes &&
	       op_record_take_stat(&count, op_runtimes_stats(c->tasks.runtimes)))
		op_queue_count(c->queue, count.lost.stat, count.lost.count);
}

struct op_error *op_collect(struct op_collector *c)
{
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC), asked;

	op_counters_poll(&c->counters, c->source, now);
	do {
		c->passed = c->horizon;
		asked = c->horizon = op_clock_ns(CLOCK_MONOTONIC);
		OP_TRY(op_merge_pass(&c->merger, c->source, &c->horizon, handle_record, c));
		time_samples(c, false);
	} while (c->horizon < asked && c->horizon < now);
	op_cpu_time_poll(&c->cpu_time, c->horizon);
	op_unsampled_poll(&c->unsampled, &c->tasks, c->horizon);
	op_blocked_poll(c);
	count_runtime_stacks(c);
	if (c->tasks.runtimes)
		op_runtimes_poll(c->tasks.runtimes);
	if (now - c->swept_at >= OP_NS_PER_S) {
		op_tasks_sweep(&c->tasks, c->horizon);
		op_cpu_time_sweep(&c->cpu_time, &c->tasks);
		op_images_trim(c->images);
		c->swept_at = now;
	}
	return NULL;
}

void op_collector_flush(struct op_collector *c)
{
	release_exec_hits(c, 0, NULL);
	op_counters_read(&c->counters, c->source);
	op_cpu_time_flush(&c->cpu_time);
	op_off_cpu_flush(&c->off_cpu, c->horizon);
	op_probe_calls_flush(&c->calls, &c->tasks);
}

void op_collector_discard(struct op_collector *c)
{
	c->blocked.is_paused = true;
	op_off_cpu_discard(&c->off_cpu);
	op_probe_calls_gap(&c->calls);
}
