// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/collect/capture.h"

#include "libop/runtime/runtimes.h"

static void capture_leaf(const struct op_process *process, const struct op_sample_record *sample,
			 struct op_hit *hit)
{
	if (sample->in_kernel) {
		op_hit_kernel(hit)[hit->n_kernel++] = sample->ip;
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

void op_capture(struct op_images *images, struct op_unwinder *unwinder,
		const struct op_thread *thread, const struct op_record *record, uint32_t depth,
		struct op_hit *hit)
{
	bool changed;

	capture(unwinder, thread, record, depth, hit);
	if (op_failed(op_mappings_check(images, thread->process, thread->tid, op_hit_user(hit),
					hit->n_user, &changed)))
		op_capture_no_stack(thread, record, depth, hit);
	else if (changed)
		capture(unwinder, thread, record, depth, hit);
}
