// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/collect/capture.h"

#include "libop/runtime/runtimes.h"

static void capture_leaf(const struct op_process *process, const struct op_sample_record *sample,
			 struct op_hit *hit)
{
	if (sample->in_kernel) {
		op_hit_kernel(hit)[hit->n_kernel++] = sample->in_guest ? 0 : sample->ip;
		return;
	}

	const struct op_mapping *map = op_address_space_find(&process->space, sample->ip);

	op_hit_user(hit)[hit->n_user++] =
		map ? (struct op_user_frame){ .image = map->image,
					      .offset = sample->ip - map->start + map->offset } :
		      (struct op_user_frame){ 0 };
}

/* Kernel threads have no user stack, and neither has a task in the middle of exec or exit. */
static bool has_user_stack(const struct op_thread *thread, const struct op_sample_record *sample)
{
	const struct op_process *process = thread->process;
	uint64_t ip = sample->regs.r[OP_REG_IP];

	if (sample->no_user_stack || !sample->regs.word_size || process->kind != OP_TASK_USER)
		return false;
	if (!ip && !sample->regs.r[OP_REG_SP])
		return false; /* a worker of io_uring */
	if (thread->exited_at && !sample->stack.size[0])
		return false;
	return !process->in_exec || op_address_space_find(&process->space, ip);
}

static enum op_stack_end capture_stack(struct op_unwinder *unwinder, const struct op_thread *thread,
				       const struct op_sample_record *sample, uint32_t depth,
				       struct op_hit *hit)
{
	if (!sample->in_kernel && !sample->regs.word_size) {
		capture_leaf(thread->process, sample, hit);
		return OP_END_COPY;
	}
	if (sample->in_kernel) {
		if (!sample->n_kernel) {
			capture_leaf(thread->process, sample, hit);
			return OP_END_KERNEL;
		}
		hit->n_kernel = (uint16_t)op_min(sample->n_kernel, depth);
		memcpy(op_hit_kernel(hit), sample->kernel_chain, hit->n_kernel * sizeof(uint64_t));
		if (sample->n_kernel > depth)
			return OP_END_DEPTH;
		if (sample->kernel_cut)
			return OP_END_KERNEL;
		if (!has_user_stack(thread, sample))
			return OP_END_COMPLETE;
		if (sample->n_kernel == depth)
			return OP_END_DEPTH;
		hit->may_lack_user_stack = thread->process->in_exec || !sample->stack.size[0];
	}
	if (thread->process->runtimes)
		return op_runtime_unwind(
			thread->process->runtimes, unwinder,
			&(struct op_runtime_stack){ .space = &thread->process->space,
						    .regs = &sample->regs,
						    .copy = &sample->stack,
						    .time = hit->time,
						    .tid = thread->tid,
						    .words = sample->words,
						    .n_words = sample->n_words,
						    .words_are_late = sample->words_are_late,
						    .thread_has_moved = sample->words_are_late &&
									sample->thread_has_moved },
			op_hit_user(hit), depth - hit->n_kernel, &hit->n_user);
	return op_unwind(unwinder, &thread->process->space, &sample->regs, &sample->stack,
			 op_hit_user(hit), depth - hit->n_kernel, &hit->n_user);
}

static void init_hit(const struct op_thread *thread, const struct op_record *record,
		     struct op_hit *hit)
{
	const struct op_sample_record *sample = &record->sample;

	*hit = (struct op_hit){
		.time = record->time,
		.count = 1,
		.weight = sample->weight,
		.in_guest = sample->in_guest,
		.labels = { .exe = thread->process->exe,
			    .process = thread->process->identity.info,
			    .cgroup = sample->cgroup,
			    .tgid = thread->process->tgid,
			    .tid = thread->tid,
			    .cpu = record->cpu,
			    .event = (uint16_t)sample->event,
			    .kind = thread->process->kind },
	};
	if (record->time >= thread->comm_from)
		memcpy(hit->labels.comm, thread->comm, sizeof(thread->comm));
	else
		memcpy(hit->labels.comm, OP_UNKNOWN_COMM, sizeof(OP_UNKNOWN_COMM));
}

void op_capture_no_stack(const struct op_thread *thread, const struct op_record *record,
			 uint32_t depth, struct op_hit *hit)
{
	init_hit(thread, record, hit);
	hit->in_guest = false;
	hit->labels.end = depth ? OP_END_COPY : OP_END_NO_STACK;
	op_hit_user(hit)[hit->n_user++] = (struct op_user_frame){ 0 };
}

static void capture(struct op_unwinder *unwinder, const struct op_thread *thread,
		    const struct op_record *record, uint32_t depth, struct op_hit *hit)
{
	const struct op_sample_record *sample = &record->sample;

	init_hit(thread, record, hit);
	op_unwinder_set_time(unwinder, record->time);
	if (depth)
		hit->labels.end = capture_stack(unwinder, thread, sample, depth, hit);
	else
		capture_leaf(thread->process, sample, hit);
	if (hit->labels.end == OP_END_UNMAPPED && thread->process->gap)
		hit->labels.end = thread->process->gap;
	/* This reason is kept even with stacks off, since it also explains the lack of names. */
	if (!record->tid && thread->process->kind == OP_TASK_USER &&
	    hit->labels.end != OP_END_COMPLETE)
		hit->labels.end = OP_END_OUTSIDE;
}

/* Whether the unwinder stopped in a way that registers of two different moments would explain. */
static bool went_astray(const struct op_hit *hit)
{
	return hit->labels.end == OP_END_NO_RULE || hit->labels.end == OP_END_BAD_RULE ||
	       hit->labels.end == OP_END_UNMAPPED;
}

/*
 * Beside a precise counter's address, some kernels give the other registers of that moment, and some
 * those of the interrupt. The stack is always the interrupt's, so that is tried first.
 */
static void capture_precise(struct op_unwinder *unwinder, const struct op_thread *thread,
			    const struct op_record *record, uint32_t depth, struct op_hit *hit)
{
	struct op_record interrupted = *record;

	interrupted.sample.regs.r[OP_REG_IP] = record->sample.interrupted_ip;
	capture(unwinder, thread, &interrupted, depth, hit);
	if (!went_astray(hit))
		return;
	capture(unwinder, thread, record, depth, hit);
	if (went_astray(hit))
		hit->n_user = 1;
}

/* A guest is one frame, which the thread that ran it has called. */
static void capture_guest(struct op_unwinder *unwinder, const struct op_thread *thread,
			  const struct op_record *record, uint32_t depth, struct op_hit *hit)
{
	static const uint64_t guest;
	struct op_record entered = *record;

	entered.sample.in_kernel = true;
	entered.sample.kernel_cut = false;
	entered.sample.kernel_chain = &guest;
	entered.sample.n_kernel = 1;
	capture(unwinder, thread, &entered, depth, hit);
}

static void note_exact_leaf(const struct op_process *process, const struct op_sample_record *sample,
			    struct op_hit *hit)
{
	if (hit->n_kernel) {
		hit->has_exact_leaf = sample->ip != *op_hit_kernel(hit);
		hit->exact_leaf = hit->has_exact_leaf ? sample->ip : 0;
		return;
	}
	if (!sample->interrupted_ip &&
	    (!sample->regs.word_size || sample->ip == sample->regs.r[OP_REG_IP]))
		return;

	const struct op_mapping *map = op_address_space_find(&process->space, sample->ip);

	hit->has_exact_leaf = map && map->image == op_hit_user(hit)->image;
	if (hit->has_exact_leaf)
		hit->exact_leaf = sample->ip - map->start + map->offset;
}

static void capture_any(struct op_unwinder *unwinder, const struct op_thread *thread,
			const struct op_record *record, uint32_t depth, struct op_hit *hit)
{
	const struct op_sample_record *sample = &record->sample;

	if (sample->in_guest) {
		capture_guest(unwinder, thread, record, depth, hit);
		return;
	}
	if (sample->interrupted_ip)
		capture_precise(unwinder, thread, record, depth, hit);
	else
		capture(unwinder, thread, record, depth, hit);
	if (record->type == OP_RECORD_SAMPLE)
		note_exact_leaf(thread->process, sample, hit);
}

void op_capture(struct op_images *images, struct op_unwinder *unwinder,
		const struct op_thread *thread, const struct op_record *record, uint32_t depth,
		struct op_hit *hit)
{
	bool changed;

	capture_any(unwinder, thread, record, depth, hit);
	if (op_failed(op_mappings_check(images, thread->process, thread->tid, op_hit_user(hit),
					hit->n_user, &changed)))
		op_capture_no_stack(thread, record, depth, hit);
	else if (changed)
		capture_any(unwinder, thread, record, depth, hit);
}
