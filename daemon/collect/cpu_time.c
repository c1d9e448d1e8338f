// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/collect/cpu_time.h"

#include "daemon/collect/process_clock.h"
#include "daemon/source/target.h"
#include "libop/event/counter.h"
#include "libop/event/cpu.h"

/* Reading a process's clock visits all its threads, so it gets one part in this many of the time. */
#define FLUSH_TIME_PARTS 200
#define SETTLE_MIN_NS (10 * OP_NS_PER_MS)
#define SETTLE_MAX_NS OP_NS_PER_S
/*
 * A process's last period has time but no weight yet. So its time tells the length of a cycle only
 * once it spans this many periods.
 */
#define TELLING_PERIODS 16

struct reading {
	uint64_t at, all_ns;
	uint64_t ns; /* the part in the modes that the event counts */
};

struct op_cpu_account {
	uint32_t tgid, event;
	struct reading last; /* zeroed for a process that began during the run */
	uint64_t weight; /* of the samples that have come since then */
	uint64_t late_weight; /* of those among them that were taken before it */
	struct op_cycle_length measured;
	bool was_sampled;
};

void op_cpu_time_init(struct op_cpu_time_tracker *t, struct op_queue *queue,
		      const struct op_source *source, const struct op_source_config *config)
{
	*t = (struct op_cpu_time_tracker){ .queue = queue,
					   .settings = config->settings,
					   .events = config->events,
					   .kernel_denied = source->kernel_denied };
	for (uint32_t i = 0; i < config->n_events; i++)
		t->cycles |= (uint32_t)op_event_is_cycles(&config->events[i]) << i;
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

/*
 * The kernel tells the modes apart only at its ticks, which a periodic program may always miss. So
 * the ticks only divide the exact time, as they do for getrusage(). The ID 0 is no process of ours.
 */
static bool read_time(const struct op_cpu_time_tracker *t, const struct op_cpu_account *account,
		      struct reading *to)
{
	const struct op_event *event = &t->events[account->event];
	uint64_t all_ns, user_ticks, ticks;

	if (!account->tgid || !op_process_clock_read(account->tgid, OP_EXACT_TIME, &all_ns))
		return false;

	double share = 1;

	if (!event->user || !event->kernel || t->kernel_denied) {
		if (!op_process_clock_read(account->tgid, OP_USER_TICKS, &user_ticks) ||
		    !op_process_clock_read(account->tgid, OP_ALL_TICKS, &ticks))
			return false;
		share = user_ticks < ticks ? (double)user_ticks / (double)ticks : 1;
		share = event->user ? share : 1 - share;
	}
	*to = (struct reading){ .at = op_clock_ns(CLOCK_MONOTONIC),
				.all_ns = all_ns,
				.ns = (uint64_t)((double)all_ns * share) };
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
				read_time(t, account, &account->last);
		}
	}
}

void op_cpu_time_sample(struct op_cpu_time_tracker *t, struct op_hit *hit)
{
	if (!(t->cycles >> hit->labels.event & 1) || !hit->weight)
		return;
	hit->awaits_cpu_time = true;

	struct op_cpu_account *account = get_account(t, hit->labels.tgid, hit->labels.event);

	if (!account || (!account->weight && op_failed(op_vec_push(&t->sampled, account))))
		return;
	account->weight += hit->weight;
	if (account->was_sampled && hit->time < account->last.at)
		account->late_weight += hit->weight;
}

void op_cpu_time_fork(struct op_cpu_time_tracker *t, uint32_t tgid)
{
	for (uint32_t event = 0; t->cycles >> event; event++) {
		struct op_cpu_account *account = op_map_get(&t->accounts, key_of(tgid, event));

		/* A note from before the start is of a process whose clock has been read since. */
		if (account && account->was_sampled)
			account->last = (struct reading){ 0 };
	}
}

static bool tells_cycle_length(const struct op_cpu_time_tracker *t,
			       const struct op_cpu_account *account)
{
	const struct op_event *event = &t->events[account->event];

	if (!event->frequency)
		return account->measured.weight >= TELLING_PERIODS * (double)event->period;
	return account->measured.ns * event->frequency >= TELLING_PERIODS * (double)OP_NS_PER_S;
}

static void note_length(struct op_cpu_time_tracker *t, struct op_cpu_account *account, uint64_t ns,
			uint64_t weight)
{
	op_cycle_length_add(&account->measured, ns, weight);
	if (tells_cycle_length(t, account))
		op_cycle_length_add(&t->measured[account->event], ns, weight);
}

/* Returns false if the time since the last reading is not known. */
static bool measure(struct op_cpu_time_tracker *t, struct op_cpu_account *account, uint64_t *ns)
{
	const struct reading before = account->last;
	/* A process may have joined the cgroup long after the first reading. */
	bool was_outside = t->settings->cgroup && !account->was_sampled && t->has_settled;

	account->was_sampled = true;
	if (!read_time(t, account, &account->last) || account->last.all_ns < before.all_ns ||
	    was_outside)
		return false;
	/* A new tick in the other mode lowers the share of all the time so far. */
	account->last.ns = op_max(account->last.ns, before.ns);
	*ns = account->last.ns - before.ns;
	note_length(t, account, *ns, account->weight);
	return true;
}

/* A cycle is as long as it was in this process, or else in the others, or else in the daemon. */
static double cycle_length(struct op_cpu_time_tracker *t, const struct op_cpu_account *account)
{
	const struct op_cycle_length *known =
		tells_cycle_length(t, account) ? &account->measured : &t->measured[account->event];
	double *own_ns = &t->own_cycle_ns[account->event];
	struct op_cpu cpu;

	if (!known->weight && !*own_ns) {
		op_cpu_describe(&cpu);
		*own_ns = op_counter_time_cycle(&t->events[account->event]) ?:
				  op_nominal_cycle_ns(cpu.khz);
	}
	return op_cycle_ns(known, *own_ns);
}

/* The time of the late samples was in the last reading, and has been given out already. */
static uint64_t estimate(struct op_cpu_time_tracker *t, struct op_cpu_account *account)
{
	note_length(t, account, 0, account->late_weight);

	uint64_t ns = (uint64_t)((double)(account->weight - account->late_weight) *
				 cycle_length(t, account));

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

void op_cpu_time_flush(struct op_cpu_time_tracker *t)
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
			account->weight = account->late_weight = 0;
		}
	}
	t->sampled.n = 0;
	t->has_settled = true;
	queue_time(t->queue, &(struct op_cpu_account){ 0 }, 0);
}

void op_cpu_time_poll(struct op_cpu_time_tracker *t, uint64_t now)
{
	if (!t->sampled.n || now < t->settle_due)
		return;

	uint64_t before = op_clock_ns(CLOCK_THREAD_CPUTIME_ID);

	op_cpu_time_flush(t);

	uint64_t wait = (op_clock_ns(CLOCK_THREAD_CPUTIME_ID) - before) * FLUSH_TIME_PARTS;

	t->settle_due = now + op_min(op_max(wait, SETTLE_MIN_NS), SETTLE_MAX_NS);
}

void op_cpu_time_sweep(struct op_cpu_time_tracker *t, const struct op_tasks *tasks)
{
	op_auto_vec OP_VEC(uint64_t) ended = { 0 };
	struct reading reading;

	op_map_each(slot, &t->accounts) {
		const struct op_cpu_account *account = slot->value;

		if (!account->weight && !op_map_get(&tasks->processes, account->tgid) &&
		    !read_time(t, account, &reading))
			op_ignore_error(op_vec_push(&ended, slot->key));
	}
	op_vec_each(key, &ended)
		free(op_map_remove(&t->accounts, *key));
}
