// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/base/peek.h"

#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <unistd.h>

#include "libop/base/clock.h"
#include "libop/base/process_tree.h"
#include "libop/base/thread.h"

#define WAITS_MAX 20

/* Whoever lets go last frees it, because the thread may still be stuck in a read. */
struct op_peeker {
	atomic_int references;
	pthread_t thread;
	_Atomic uint32_t tid; /* 0 until the thread has run */
	sem_t asked, answered;
	atomic_bool is_over;
	atomic_bool is_running; /* atomic, since ThreadSanitizer does not know sem_clockwait() */
	bool is_given_up; /* an answer is outstanding */
	int cpu;
	void (*job)(void *data);
	void (*discard)(void *data);
	max_align_t data[];
};

static void let_go(struct op_peeker *p)
{
	if (--p->references)
		return;
	if (p->discard)
		p->discard(p->data);
	sem_destroy(&p->asked);
	sem_destroy(&p->answered);
	free(p);
}

static void *serve(void *data)
{
	struct op_peeker *p = data;

	p->tid = (uint32_t)gettid();
	while (!TEMP_FAILURE_RETRY(sem_wait(&p->asked)) && !p->is_over) {
		p->job(p->data);
		p->is_running = false;
		sem_post(&p->answered);
	}
	let_go(p);
	return NULL;
}

struct op_peeker *op_peeker_create(size_t size)
{
	op_auto_free struct op_peeker *p = calloc(1, sizeof(*p) + size);

	if (!p)
		return NULL;
	p->references = 2;
	p->cpu = -1;
	sem_init(&p->asked, 0, 0);
	sem_init(&p->answered, 0, 0);
	if (!op_thread_start(&p->thread, serve, p))
		return NULL;
	pthread_detach(p->thread);
	return op_take(p);
}

void op_peeker_destroy(struct op_peeker *peeker, void (*discard)(void *data))
{
	if (!peeker)
		return;
	peeker->discard = discard;
	peeker->is_over = true;
	sem_post(&peeker->asked);
	let_go(peeker);
}

void *op_peeker_data(struct op_peeker *peeker)
{
	if (peeker->is_given_up)
		peeker->is_given_up = sem_trywait(&peeker->answered) || peeker->is_running;
	return peeker->is_given_up ? NULL : peeker->data;
}

/* The caller sleeps meanwhile, and to hand its CPU over costs far less than to wake another. */
static void share_cpu(struct op_peeker *p)
{
	int cpu = sched_getcpu();
	cpu_set_t set;

	if (cpu == p->cpu || cpu < 0 || cpu >= CPU_SETSIZE)
		return;
	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	pthread_setaffinity_np(p->thread, sizeof(set), &set);
	p->cpu = cpu;
}

static bool wait_for_answer(struct op_peeker *p)
{
	struct timespec until = op_deadline_in(OP_PEEK_WAIT_NS);

	return !TEMP_FAILURE_RETRY(sem_clockwait(&p->answered, CLOCK_MONOTONIC, &until)) &&
	       !p->is_running;
}

/* The time also runs out if the machine is busy, or the whole daemon was throttled or stopped. */
static bool is_blocked(const struct op_peeker *p)
{
	return p->tid && op_task_state(p->tid) != 'R' && p->is_running;
}

bool op_peeker_run(struct op_peeker *peeker, void (*job)(void *data))
{
	share_cpu(peeker);
	peeker->job = job;
	peeker->is_running = true;
	sem_post(&peeker->asked);
	for (int waits = 1; !wait_for_answer(peeker); waits++) {
		if (waits == WAITS_MAX || is_blocked(peeker)) {
			peeker->is_given_up = true;
			return false;
		}
	}
	return true;
}
