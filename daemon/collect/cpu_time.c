// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/collect/cpu_time.h"

#include "daemon/collect/process_clock.h"
#include "daemon/source/target.h"
#include "libop/event/cpu.h"

/* Reading a process's clock visits all its threads, so it gets one part in this many of the time. */
#define SETTLE_TIME_PARTS 200
#define SETTLE_MIN_NS (10 * OP_NS_PER_MS)
#define SETTLE_MAX_NS OP_NS_PER_S

struct op_cpu_account {
	uint32_t tgid, event;
	uint64_t clock_ns; /* at the last reading; 0 for a process that began during the run */
	uint64_t weight; /* of its samples since then */
	struct op_cycle_length measured;
	bool was_sampled;
};

void op_cpu_time_init(struct op_cpu_time_tracker *t, struct op_queue *queue,
		      const struct op_source *source, const struct op_source_config *config)
{
	struct op_cpu cpu;

	*t = (struct op_cpu_time_tracker){ .queue = queue,
					   .settings = config->settings,
					   .events = config->events,
					   .kernel_denied = source->kernel_denied };
	for (uint32_t i = 0; i < config->n_events; i++)
		t->cycles |= (uint32_t)op_event_is_cycles(&config->events[i]) << i;
	if (!t->cycles)
		return;
	op_cpu_describe(&cpu);
	t->nominal_ns = op_nominal_cycle_ns(cpu.khz);
}

void op_cpu_time_deinit(struct op_cpu_time_tracker *t)
{
	op_map_each(slot, &t->accounts)
		free(slot->value);
	op_map_deinit(&t->accounts);
	op_vec_deinit(&t->sampled);
}

static uint64_t key_of(uint32_t tgid, uint32_t event)
{
	return (uint64_t)event << 32 | tgid;
}

/* Returns NULL if there is no memory. */
static struct op_cpu_account *get_account(struct op_cpu_time_tracker *t, uint32_t tgid,
					  uint32_t event)
{
	struct op_cpu_account *account = op_map_get(&t->accounts, key_of(tgid, event));

	if (account)
		return account;
	account = malloc(sizeof(*account));
	if (!account || op_failed(op_map_set(&t->accounts, key_of(tgid, event), account))) {
		free(account);
		return NULL;
	}
	*account = (struct op_cpu_account){ .tgid = tgid, .event = event };
	return account;
}

/* Reads the time in the modes that the event counts. The ID 0 is no process of ours. */
static bool read_time(const struct op_cpu_time_tracker *t, const struct op_cpu_account *account,
		      uint64_t *ns)
{
	const struct op_event *event = &t->events[account->event];
	uint64_t user_ns;

	if (!account->tgid)
		return false;
	if (event->user && event->kernel && !t->kernel_denied)
		return op_process_clock_read(account->tgid, OP_EXACT_TIME, ns);
	if (event->user)
		return op_process_clock_read(account->tgid, OP_USER_TICKS, ns);
	if (!op_process_clock_read(account->tgid, OP_USER_TICKS, &user_ns) ||
	    !op_process_clock_read(account->tgid, OP_ALL_TICKS, ns))
		return false;
	*ns -= op_min(*ns, user_ns);
	return true;
}

void op_cpu_time_start(struct op_cpu_time_tracker *t)
{
	op_auto_vec struct op_ids tgids = { 0 };

	if (!t->cycles)
		return;
	op_ignore_error(t->settings->pids.n ? op_target_list(t->settings, &tgids) :
					      op_ids_of_processes(&tgids));
	op_vec_each(tgid, &tgids) {
		for (uint32_t event = 0; t->cycles >> event; event++) {
			struct op_cpu_account *account =
				t->cycles >> event & 1 ? get_account(t, *tgid, event) : NULL;

			if (account)
				read_time(t, account, &account->clock_ns);
		}
	}
}

void op_cpu_time_sample(struct op_cpu_time_tracker *t, struct op_hit *hit)
{
	if (!(t->cycles >> hit->labels.event & 1) || !hit->weight)
		return;
	hit->awaits_cpu_time = true;

	struct op_cpu_account *account = get_account(t, hit->labels.tgid, hit->labels.event);

	if (account && (account->weight || !op_failed(op_vec_push(&t->sampled, account))))
		account->weight += hit->weight;
}

void op_cpu_time_fork(struct op_cpu_time_tracker *t, uint32_t tgid)
{
	for (uint32_t event = 0; t->cycles >> event; event++) {
		struct op_cpu_account *account = op_map_get(&t->accounts, key_of(tgid, event));

		/* A note from before the start is of a process whose clock has been read since. */
		if (account && account->was_sampled)
			account->clock_ns = 0;
	}
}

/* Returns false if the time since the last reading is not known. */
static bool measure(struct op_cpu_time_tracker *t, struct op_cpu_account *account, uint64_t *ns)
{
	uint64_t before = account->clock_ns;
	/* A process may have joined the cgroup long after the first reading. */
	bool was_outside =
		t->settings->cgroup && !account->was_sampled && t->measured[account->event].weight;

	account->was_sampled = true;
	if (!read_time(t, account, &account->clock_ns) || account->clock_ns < before || was_outside)
		return false;
	*ns = account->clock_ns - before;
	op_cycle_length_add(&account->measured, *ns, account->weight);
	op_cycle_length_add(&t->measured[account->event], *ns, account->weight);
	return true;
}

static uint64_t estimate(struct op_cpu_time_tracker *t, const struct op_cpu_account *account)
{
	double cycle_ns = op_cycle_ns(&account->measured,
				      op_cycle_ns(&t->measured[account->event], t->nominal_ns));
	uint64_t ns = (uint64_t)((double)account->weight * cycle_ns);

	op_queue_count(t->queue, OP_STAT_CPU_ESTIMATED_NS, account->tgid ? ns : 0);
	return ns;
}

/* If there is no room for it, the writer thread goes by the other processes. */
static void queue_time(struct op_queue *queue, const struct op_cpu_account *account, uint64_t ns)
{
	struct op_hit *hit = op_queue_reserve(queue, sizeof(*hit));

	if (!hit)
		return;
	*hit = (struct op_hit){ .is_cpu_time = true,
				.span = ns,
				.weight = account->weight,
				.labels = { .tgid = account->tgid,
					    .event = (uint16_t)account->event } };
	op_queue_add(queue, hit);
}

void op_cpu_time_settle(struct op_cpu_time_tracker *t)
{
	if (!t->sampled.n)
		return;
	/* Those that can be measured come first, since the others are estimated from them. */
	for (int estimates = 0; estimates < 2; estimates++) {
		op_vec_each(each, &t->sampled) {
			struct op_cpu_account *account = *each;
			uint64_t ns = 0;

			if (!account->weight || (!estimates && !measure(t, account, &ns)))
				continue;
			queue_time(t->queue, account, estimates ? estimate(t, account) : ns);
			account->weight = 0;
		}
	}
	t->sampled.n = 0;
	queue_time(t->queue, &(struct op_cpu_account){ 0 }, 0);
}

void op_cpu_time_poll(struct op_cpu_time_tracker *t, uint64_t now)
{
	if (!t->sampled.n || now < t->settle_due)
		return;

	uint64_t before = op_clock_ns(CLOCK_THREAD_CPUTIME_ID);

	op_cpu_time_settle(t);

	uint64_t wait = (op_clock_ns(CLOCK_THREAD_CPUTIME_ID) - before) * SETTLE_TIME_PARTS;

	t->settle_due = now + op_min(op_max(wait, SETTLE_MIN_NS), SETTLE_MAX_NS);
}

void op_cpu_time_sweep(struct op_cpu_time_tracker *t, const struct op_tasks *tasks)
{
	op_auto_vec OP_VEC(uint64_t) ended = { 0 };
	uint64_t ns;

	op_map_each(slot, &t->accounts) {
		const struct op_cpu_account *account = slot->value;

		if (!account->weight && !op_map_get(&tasks->processes, account->tgid) &&
		    !read_time(t, account, &ns))
			op_ignore_error(op_vec_push(&ended, slot->key));
	}
	op_vec_each(key, &ended)
		free(op_map_remove(&t->accounts, *key));
}
