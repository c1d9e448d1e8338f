// SPDX-License-Identifier: GPL-2.0-or-later
/* Gathers the frames that readers find for one stack, and puts them among the native ones. */
#include "libop/runtime/set.h"

#include "libop/base/clock.h"
#include "libop/runtime/functions.h"

#define PACE_LASTS_NS (100 * OP_NS_PER_MS)
#define OVERDUE_NS (250 * OP_NS_PER_MS)

enum {
	NAMES_BYTES_MAX = 8 << 20,
	HOSTED_MAX = 1 << 14,
};

static struct op_image *image_of(struct op_runtimes *all, enum op_language language)
{
	return all->languages[language] = all->languages[language] ?: op_functions_create(language);
}

uint32_t op_runtime_function(struct op_runtime *runtime, enum op_language language,
			     const char *name, const char *file, uint32_t line)
{
	struct op_image *image = *name ? image_of(runtime->runtimes, language) : NULL;

	return (image ? op_functions_add(image, name, file, line) : 0) * OP_LANGUAGE_COUNT +
	       language;
}

void op_runtime_add_frame(struct op_runtime *runtime, uint32_t host, uint32_t function,
			  uint32_t line)
{
	bool has_line = function >= OP_LANGUAGE_COUNT && !(line >> OP_LINE_BITS);
	__auto_type hosted = &runtime->runtimes->hosted;

	if (hosted->n < HOSTED_MAX)
		op_ignore_error(op_vec_push(
			hosted, (struct op_hosted_frame){ .host = host,
							  .function = function,
							  .line = has_line ? line : 0 }));
}

void *op_memo_find(struct op_runtime *runtime, uint64_t address, uint64_t check)
{
	struct op_memo_key key = { .owner = runtime->serial, .address = address, .check = check };

	return op_memos_find(&runtime->runtimes->memos, &key);
}

void *op_memo_add(struct op_runtime *runtime, uint64_t address, uint64_t check, size_t size)
{
	struct op_memo_key key = { .owner = runtime->serial, .address = address, .check = check };

	runtime->runtimes->activity.named_at = op_clock_ns(CLOCK_MONOTONIC);
	return size > OP_MEMO_SIZE_MAX ? NULL : op_memos_add(&runtime->runtimes->memos, &key, size);
}

/* When the names take too much room, they start afresh, and so do the memos that number them. */
static void bound_memory(struct op_runtimes *all)
{
	size_t bytes = 0;

	op_memos_trim(&all->memos);
	for (int i = 0; i < OP_LANGUAGE_COUNT; i++)
		bytes += all->languages[i] ? op_functions_bytes(all->languages[i]) : 0;
	if (bytes <= NAMES_BYTES_MAX)
		return;
	op_memos_deinit(&all->memos);
	for (int i = 0; i < OP_LANGUAGE_COUNT; i++)
		op_image_put(op_take(all->languages[i]));
}

struct runtime_walk {
	struct op_stepper stepper;
	struct op_runtime_set *set;
	struct op_runtime_sample with_words, without;
};

static struct op_runtime_sample *sample_for(struct runtime_walk *job, const struct op_set_member *m)
{
	return m == job->set->follower ? &job->with_words : &job->without;
}

/* Drops the frames of the hosts from @host on. */
static void drop_hosted(struct op_runtimes *all, uint32_t host)
{
	while (all->hosted.n && all->hosted.v[all->hosted.n - 1].host >= host)
		all->hosted.n--;
}

static void restart(struct op_stepper *stepper)
{
	((struct runtime_walk *)stepper)->set->all->hosted.n = 0;
}

static bool step(struct op_stepper *stepper, struct op_step_over *over, enum op_stack_end *end)
{
	struct runtime_walk *job = (struct runtime_walk *)stepper;
	struct op_runtime_set *set = job->set;

	for (struct op_set_member *m = set->members; m < set->members + set->n; m++)
		if (m->is_attached && m->runtime.reader->step &&
		    m->runtime.reader->step(&m->runtime, sample_for(job, m), over, end))
			return true;
	return false;
}

static uint32_t callers(struct op_stepper *stepper, const struct op_step_over *over,
			const uint64_t **addresses)
{
	struct runtime_walk *job = (struct runtime_walk *)stepper;
	struct op_runtime *runtime = &job->set->follower->runtime;

	return runtime->reader->callers(runtime, &job->with_words, over, addresses);
}

/*
 * The frames that a thread had a little later are a fair sample of its time in the interpreter, but
 * must not be taken for the callers of another library.
 */
static bool may_stand_in(const struct op_runtime_set *set, const struct op_runtime_stack *stack)
{
	const struct op_runtime *runtime = &set->follower->runtime;

	if (!stack->thread_has_moved)
		return true;

	const struct op_mapping *leaf =
		op_address_space_find(stack->space, stack->regs->r[OP_REG_IP]);

	return runtime->reader->needs_no_registers && leaf && leaf->image == runtime->image;
}

/* The rest of such a backlog is no better off, since no reader was watching meanwhile. */
static bool is_overdue(struct op_runtimes *all, uint64_t time)
{
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);

	if (now > time + OVERDUE_NS)
		all->behind_at = now;
	return time < all->behind_at;
}

static void init_job(struct runtime_walk *job, struct op_runtime_set *set,
		     const struct op_runtime_stack *stack)
{
	const uint64_t *words = stack->words;
	uint32_t n_words = stack->n_words;

	*job = (struct runtime_walk){
		.set = set,
		.without = { .time = stack->time, .is_overdue = is_overdue(set->all, stack->time) }
	};
	job->with_words = job->without;
	if (set->follower && n_words && words[0] == set->recipe.tag && may_stand_in(set, stack)) {
		job->with_words.words = words + 1;
		job->with_words.n_words = n_words - 1;
		job->with_words.is_late = stack->words_are_late;
		job->stepper.callers = set->follower->runtime.reader->callers ? callers : NULL;
	}
	for (const struct op_set_member *m = set->members; m < set->members + set->n; m++) {
		if (!m->is_attached || !m->runtime.reader->step)
			continue;
		job->stepper.step = step;
		job->stepper.restart = restart;
		if (!job->stepper.end) {
			job->stepper.start = m->runtime.managed_start;
			job->stepper.end = m->runtime.managed_end;
		}
	}
}

/* Each reader's frames are in order, so there is something to move only with two readers. */
static void sort_by_host(struct op_hosted_frame *v, size_t n)
{
	for (size_t i = 1; i < n; i++) {
		struct op_hosted_frame moved = v[i];
		size_t to = i;

		for (; to && v[to - 1].host > moved.host; to--)
			v[to] = v[to - 1];
		v[to] = moved;
	}
}

static struct op_user_frame frame_of(struct op_runtimes *all, const struct op_hosted_frame *hosted)
{
	uint64_t number = hosted->function / OP_LANGUAGE_COUNT;

	return (struct op_user_frame){ .image = image_of(all, hosted->function % OP_LANGUAGE_COUNT),
				       .offset = number << OP_LINE_BITS | hosted->line };
}

/* Returns false if the stack had to be cut. A host that was not seen becomes an unknown frame. */
static bool merge(struct op_runtimes *all, struct op_user_frame *frames, uint32_t max, uint32_t *n)
{
	struct op_hosted_frame *hosted = all->hosted.v;
	uint32_t n_hosted = (uint32_t)all->hosted.n;
	bool is_whole = n_hosted < max;

	sort_by_host(hosted, n_hosted);
	if (!is_whole) {
		n_hosted = max - 1;
		*n = (uint32_t)op_min((uint64_t)*n, hosted[n_hosted].host + 1ULL);
	}
	if (n_hosted && hosted[n_hosted - 1].host >= *n)
		frames[(*n)++] = (struct op_user_frame){ 0 };

	uint32_t native = *n;

	for (*n += n_hosted; n_hosted; n_hosted--) {
		for (; native - 1 > hosted[n_hosted - 1].host; native--)
			frames[native + n_hosted - 1] = frames[native - 1];
		frames[native + n_hosted - 1] = frame_of(all, &hosted[n_hosted - 1]);
	}
	return is_whole;
}

static void count(struct op_runtimes *all, bool is_approximate)
{
	bool has_unknown = false;

	op_vec_each(hosted, &all->hosted)
		has_unknown |= hosted->function < OP_LANGUAGE_COUNT;
	all->stats.n[OP_STAT_RUNTIME_STACKS]++;
	all->stats.n[OP_STAT_RUNTIME_UNKNOWN] += has_unknown;
	all->stats.n[OP_STAT_RUNTIME_APPROXIMATE] += is_approximate;
}

static void note_activity(const struct op_runtime_set *set, uint64_t time)
{
	struct op_runtimes *all = set->all;

	if (set->n == 1 && set->members[0].runtime.reader->callers)
		return;
	all->activity.sampled_at = time;
	if (time > all->paced_at + PACE_LASTS_NS)
		all->activity.pace_ms = 0;
	for (size_t i = 0; i < set->n; i++) {
		uint32_t pace = set->members[i].runtime.reader->pace_ms;

		if (pace && (!all->activity.pace_ms || pace <= all->activity.pace_ms)) {
			all->activity.pace_ms = pace;
			all->paced_at = time;
		}
	}
}

enum op_stack_end op_runtime_unwind(struct op_runtime_set *set, struct op_unwinder *unwinder,
				    const struct op_runtime_stack *stack,
				    struct op_user_frame *frames, uint32_t max, uint32_t *n)
{
	struct op_runtimes *all = set->all;
	struct runtime_walk job;
	bool is_approximate = false;

	if (stack->regs->word_size != sizeof(uint64_t) || !op_vec_reserve(&all->sps, max))
		return op_unwind(unwinder, stack->space, stack->regs, stack->copy, frames, max, n);
	note_activity(set, stack->time);
	bound_memory(all);
	op_remote_begin(set->memory, stack->tid, stack->time);
	op_runtime_set_attach(set, stack->time);
	/* If words are missing for lack of permission, only a read will give the warning. */
	if (set->follower && !stack->n_words && !set->lacked_words) {
		set->lacked_words = true;
		op_runtime_set_answers(set);
	}
	init_job(&job, set, stack);
	all->hosted.n = 0;
	job.stepper.sps = all->sps.v;
	op_unwinder_set_stepper(unwinder, &job.stepper);

	enum op_stack_end end =
		op_unwind(unwinder, stack->space, stack->regs, stack->copy, frames, max, n);

	op_unwinder_set_stepper(unwinder, NULL);
	drop_hosted(all, *n);
	for (struct op_set_member *m = set->members; m < set->members + set->n; m++) {
		struct op_runtime_sample *sample = sample_for(&job, m);
		size_t before = all->hosted.n;

		if (!m->is_attached || !m->runtime.reader->place ||
		    (m->runtime.reader->recipe && m != set->follower))
			continue;
		sample->frames = frames;
		sample->sps = all->sps.v;
		sample->n_frames = *n;
		sample->is_complete = end == OP_END_COMPLETE;
		m->runtime.reader->place(&m->runtime, sample);
		is_approximate |= sample->is_late && sample->n_words && all->hosted.n > before;
	}
	if (end == OP_END_COMPLETE)
		drop_hosted(all, *n);
	if (!all->hosted.n)
		return end;
	count(all, is_approximate);
	return merge(all, frames, max, n) ? end : OP_END_DEPTH;
}
