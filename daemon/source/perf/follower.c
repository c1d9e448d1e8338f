// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/perf/follower.h"

#include <sched.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "daemon/source/perf/parse.h"
#include "libop/base/clock.h"
#include "libop/base/proc_mem.h"
#include "libop/base/process_tree.h"
#include "libop/base/thread.h"
#include "libop/runtime/follow.h"
#include "module/recipe.h"

enum {
	STACK_TOP_BYTES = 512,
	/* A follower that starts within this time has preempted the thread, or nearly so. */
	PROMPT_NS = 50000,
	/* A system call may write to the stack before its thread can be preempted. */
	SYSTEM_CALL_NS = 200000,
	/* A later reading says little about the sample. */
	LATE_NS = 10000000,
	SLICE_NS = 300000, /* shorter than the default, and enough for a deep chain */
	THREADS_STUCK_MAX = 128,
};

/* A record whose process is to be read. */
struct errand {
	struct op_followed *process; /* NULL if there is none */
	enum op_perf_kind kind;
	uint64_t position, time;
	bool in_kernel;
	uint32_t top_size;
	uint8_t top[STACK_TOP_BYTES];
};

struct op_follower_thread {
	/* The thread touches its follower, and all that leads to, only while it holds this. */
	pthread_mutex_t lock;
	pthread_cond_t progress;
	struct op_follower *follower; /* NULL once it is dismissed; it then frees itself */
	pid_t tid;
	uint32_t cpu;
	bool is_stuck;
	struct errand errand;
	struct op_recipe_budget budget;
	struct op_perf_parsed parsed;
	struct op_follow follow;
};

static atomic_int threads_stuck;

static void bind_to(uint32_t cpu)
{
	cpu_set_t *set = CPU_ALLOC(cpu + 1);
	size_t size = CPU_ALLOC_SIZE(cpu + 1);

	if (!set)
		return;
	CPU_ZERO_S(size, set);
	CPU_SET_S(cpu, size, set);
	sched_setaffinity(0, size, set);
	CPU_FREE(set);
}

/*
 * Only real-time priority makes that certain. Failing that, a short slice makes it more likely from
 * Linux 6.12, and any user may ask for one.
 */
static void ask_to_preempt(void)
{
	if (!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 }))
		return;
	setpriority(PRIO_PROCESS, 0, PRIO_MIN);

	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime, deadline, period;
	} attr = { .size = sizeof(attr),
		   .nice = getpriority(PRIO_PROCESS, 0),
		   .runtime = SLICE_NS };

	syscall(SYS_sched_setattr, 0, &attr, 0);
}

/* The sample's fields start with the event's ID, the address, and the process. */
static uint32_t tgid_of(const struct op_perf_ring *ring, uint64_t at)
{
	return op_perf_ring_get(ring, at + sizeof(struct perf_event_header) + 2 * sizeof(uint64_t),
				uint32_t);
}

/* Passes over records until one is of a process with a recipe, and returns a reference to that. */
static struct op_followed *find_wanted(struct op_follower *f, enum op_perf_kind kind, uint64_t head)
{
	const struct op_perf_ring *ring = &f->cpu->rings[kind];
	uint64_t *at = &f->rings[kind].cursor;

	for (struct perf_event_header header; *at < head; *at += header.size) {
		header = op_perf_ring_header(ring, *at);
		if (header.type != PERF_RECORD_SAMPLE)
			continue;

		struct op_followed *process =
			op_followed_get(&f->shared->followed, tgid_of(ring, *at));

		if (process)
			return process;
		f->n_unwanted++;
	}
	return NULL;
}

static void copy_top(struct errand *errand, const struct op_stack_copy *stack)
{
	uint32_t first = op_min(stack->size[0], (uint32_t)STACK_TOP_BYTES);
	uint32_t second = op_min(stack->size[1], STACK_TOP_BYTES - first);

	memcpy(mempcpy(errand->top, stack->data[0], first), stack->data[1], second);
	errand->top_size = first + second;
}

/* Fills in the errand from the record at the cursor. Returns false if that needs no reading. */
static bool prepare(struct op_follower_thread *t, enum op_perf_kind kind)
{
	struct op_follower *f = t->follower;
	const struct op_perf_ring *ring = &f->cpu->rings[kind];
	const struct op_record *record = &t->parsed.record;
	uint64_t at = f->rings[kind].cursor;
	const struct op_perf_stream *stream =
		op_perf_events_stream(f->shared->events, ring, at, kind);

	f->n_wanted++;
	f->rings[kind].cursor += op_perf_ring_header(ring, at).size;
	if (!stream || (kind == OP_PERF_SAMPLES && ++f->rings[kind].skipped < f->shared->divisor))
		return false;
	f->rings[kind].skipped = 0;
	op_perf_parse_sample(ring, at, &f->shared->events->plan, stream, &t->parsed);
	if (record->sample.regs.word_size != sizeof(uint64_t) || !record->sample.stack.size[0])
		return false;
	t->errand.kind = kind;
	t->errand.position = at;
	t->errand.time = record->time;
	t->errand.in_kernel = record->sample.in_kernel;
	copy_top(&t->errand, &record->sample.stack);
	t->follow.tid = record->tid;
	t->follow.regs = record->sample.regs;
	return true;
}

static bool take_errand(struct op_follower_thread *t)
{
	struct op_follower *f = t->follower;

	for (int kind = 0; kind < OP_PERF_KINDS; kind++) {
		if (!f->rings[kind].readings)
			continue;

		uint64_t head =
			__atomic_load_n(&f->cpu->rings[kind].page->data_head, __ATOMIC_ACQUIRE);

		while ((t->errand.process = find_wanted(f, kind, head))) {
			if (prepare(t, kind))
				return true;
			op_followed_put(op_take(t->errand.process));
		}
	}
	return false;
}

/*
 * A thread that has run on since its sample shows frames that do not belong with its native stack,
 * and most often those of the place where it next sleeps. Whether it has run since a switch out is
 * known exactly, but only to the collecting thread.
 */
static bool has_stood_still(const struct op_follower_thread *t, int memory, uint64_t began)
{
	const struct errand *e = &t->errand;
	uint8_t top[STACK_TOP_BYTES];
	ssize_t size = pread(memory, top, e->top_size, (off_t)t->follow.regs.r[OP_REG_SP]);

	/* Only a descriptor that outlived its program gives nothing, and no error. */
	if (!size && e->process->memory >= 0)
		e->process->is_gone = true;
	if (size != e->top_size)
		return false;
	if (e->kind == OP_PERF_SWITCH_STACKS)
		return true;
	if (memcmp(top, e->top, e->top_size) != 0)
		return e->in_kernel && op_clock_ns(CLOCK_MONOTONIC) < e->time + SYSTEM_CALL_NS;
	return e->in_kernel || began < e->time + PROMPT_NS || op_task_state(t->follow.tid) == 'R';
}

/* This may block for ever, so it runs without the lock. */
static bool run_errand(struct op_follower_thread *t, struct op_late_reading *reading)
{
	struct op_followed *process = t->errand.process;
	op_auto_close int opened = process->memory < 0 ? op_proc_mem_open(t->follow.tid) : -1;
	int memory = op_max(process->memory, opened);

	if (memory < 0) {
		process->is_gone = errno == EACCES || errno == EPERM;
		return false;
	}
	/* A CPU that has been offline has lost its threads. */
	if (sched_getcpu() != (int)t->cpu)
		bind_to(t->cpu);

	uint64_t began = op_clock_ns(CLOCK_MONOTONIC);

	t->follow.recipe = process->recipe;
	t->follow.fuel = op_recipe_grant(&t->budget, began, 0);
	op_follow(&t->follow, op_fd_reader(memory));
	*reading = (struct op_late_reading){ .position = t->errand.position,
					     .read_by = op_clock_ns(CLOCK_MONOTONIC),
					     .n_words = t->follow.n_words };
	op_recipe_charge(&t->budget, reading->read_by);
	if (has_stood_still(t, memory, began))
		return true;
	reading->has_moved = true;
	return t->errand.kind == OP_PERF_SAMPLES && !t->errand.in_kernel &&
	       began < t->errand.time + LATE_NS && op_task_state(t->follow.tid) == 'R';
}

static void run_errands(struct op_follower_thread *t)
{
	struct op_late_reading reading;

	while (t->follower && take_errand(t)) {
		pthread_mutex_unlock(&t->lock);

		bool is_good = run_errand(t, &reading);

		pthread_mutex_lock(&t->lock);
		if (t->follower && is_good)
			op_readings_add(t->follower->rings[t->errand.kind].readings, &reading,
					t->follow.words);
		if (t->follower && atomic_exchange(&t->follower->shared->wants_alarm, false))
			eventfd_write(t->follower->shared->alarm, 1);
		t->errand.process->n_stuck -= t->is_stuck;
		op_followed_put(op_take(t->errand.process));
		pthread_cond_signal(&t->progress);
	}
	pthread_cond_signal(&t->progress);
}

static void *serve(void *data)
{
	struct op_follower_thread *t = data;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGIO);
	sigaddset(&signals, OP_TRIP_SIGNAL);
	pthread_mutex_lock(&t->lock);
	t->tid = gettid();
	pthread_cond_signal(&t->progress);
	pthread_mutex_unlock(&t->lock);
	ask_to_preempt();
	bind_to(t->cpu);
	for (bool is_wanted = true; is_wanted;) {
		int got = sigwaitinfo(&signals, NULL);

		pthread_mutex_lock(&t->lock);
		if (t->follower && got == OP_TRIP_SIGNAL) {
			t->follower->shared->tripped = true;
			eventfd_write(t->follower->shared->alarm, 1);
		}
		run_errands(t);
		is_wanted = t->follower;
		pthread_mutex_unlock(&t->lock);
	}
	threads_stuck -= t->is_stuck;
	free(t);
	return NULL;
}

/* Leaves the records that the collecting thread can see to that thread. */
static void pass_visible(struct op_follower *f)
{
	for (int kind = 0; kind < OP_PERF_KINDS; kind++) {
		struct op_follower_ring *ring = &f->rings[kind];

		ring->cursor = op_max(ring->cursor, f->cpu->rings[kind].head);
		if (ring->readings)
			ring->readings->shown = ring->readings->head;
	}
}

static op_must_check struct op_error *start_thread(struct op_follower *f)
{
	op_auto_free struct op_follower_thread *t = calloc(1, sizeof(*t));
	pthread_t id;

	OP_TRY_ALLOC(t);
	pthread_mutex_init(&t->lock, NULL);
	pthread_cond_init(&t->progress, NULL);
	t->follower = f;
	t->cpu = f->cpu->number;
	pass_visible(f);
	if (!op_thread_start(&id, serve, t))
		return op_error_os(errno, "raise 'ulimit -u'", "cannot start a thread");
	pthread_detach(id);
	f->thread = op_take(t);
	return NULL;
}

struct op_error *op_follower_start(struct op_follower *f, struct op_follower_shared *shared,
				   struct op_perf_cpu *cpu)
{
	static const enum op_perf_kind kinds[] = { OP_PERF_SAMPLES, OP_PERF_SWITCH_STACKS };

	*f = (struct op_follower){ .shared = shared, .cpu = cpu };
	for (size_t i = 0; i < OP_ARRAY_SIZE(kinds); i++) {
		if (!cpu->rings[kinds[i]].page)
			continue;
		f->rings[kinds[i]].readings = calloc(1, sizeof(struct op_readings));
		OP_TRY_ALLOC(f->rings[kinds[i]].readings);
	}
	return start_thread(f);
}

pid_t op_follower_tid(struct op_follower *f)
{
	struct op_follower_thread *t = f->thread;

	if (!t)
		return 0;
	pthread_mutex_lock(&t->lock);
	while (!t->tid)
		pthread_cond_wait(&t->progress, &t->lock);
	pthread_mutex_unlock(&t->lock);
	return t->tid;
}

/* The caller holds the lock, and this lets go of it. */
static void dismiss(struct op_follower *f)
{
	struct op_follower_thread *t = op_take(f->thread);

	t->follower = NULL;
	tgkill(getpid(), t->tid, SIGIO);
	pthread_mutex_unlock(&t->lock);
}

void op_follower_stop(struct op_follower *f)
{
	if (op_follower_tid(f)) {
		pthread_mutex_lock(&f->thread->lock);
		dismiss(f);
	}
	for (int kind = 0; kind < OP_PERF_KINDS; kind++)
		free(op_take(f->rings[kind].readings));
}

/* Whether a record that the collecting thread can see is still to be read. */
static bool is_behind(struct op_follower *f)
{
	const struct errand *errand = &f->thread->errand;

	if (errand->process && errand->position < f->cpu->rings[errand->kind].head)
		return true;
	for (int kind = 0; kind < OP_PERF_KINDS; kind++) {
		struct op_followed *process =
			f->rings[kind].readings ? find_wanted(f, kind, f->cpu->rings[kind].head) :
						  NULL;

		op_followed_put(process);
		if (process)
			return true;
	}
	return false;
}

void op_follower_prompt(struct op_follower *f)
{
	if (!f->thread && (threads_stuck >= THREADS_STUCK_MAX || op_failed(start_thread(f))))
		return;

	pid_t tid = op_follower_tid(f);

	pthread_mutex_lock(&f->thread->lock);

	bool has_work = is_behind(f);

	pthread_mutex_unlock(&f->thread->lock);
	if (has_work)
		tgkill(getpid(), tid, SIGIO);
}

void op_follower_await(struct op_follower *f, const struct timespec *deadline)
{
	struct op_follower_thread *t = f->thread;
	bool is_late = false;

	if (!t) {
		pass_visible(f);
		return;
	}
	pthread_mutex_lock(&t->lock);
	while (!is_late && is_behind(f))
		is_late = pthread_cond_clockwait(&t->progress, &t->lock, CLOCK_MONOTONIC, deadline);
	pass_visible(f);
	if (!is_late || !t->errand.process || op_task_state((uint32_t)t->tid) == 'R') {
		pthread_mutex_unlock(&t->lock);
		return;
	}
	t->is_stuck = true;
	t->errand.process->n_stuck++;
	threads_stuck++;
	dismiss(f);
	op_follower_prompt(f);
}
