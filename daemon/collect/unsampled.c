// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/collect/unsampled.h"

#include "daemon/collect/process_clock.h"

/* Reading a process's clock visits all its threads, so it gets one part in this many of the time. */
#define POLL_TIME_PARTS 200
#define POLL_MIN_NS (15 * OP_NS_PER_MS)

/* A run with fewer samples is short. A process that lacks as many has time without samples. */
#define FEW_PERIODS 4

struct account {
	uint64_t clock_ns; /* at the last reading */
	uint64_t samples, sampled_ns;
	uint64_t
		cpu_ns; /* what passed while sampling was on, less what was reported as unsampled */
	bool is_new; /* it began during the run, and none of its time has been reported */
};

void op_unsampled_init(struct op_unsampled_tracker *t, struct op_queue *queue,
		       const struct op_source *source, const struct op_source_config *config)
{
	t->queue = queue;
	t->kernel_denied = source->kernel_denied;
	t->paused = config->settings->paused;
	op_profile_init(&t->totals);
	if (source->times_tasks)
		t->clock = op_clock_event(config->events, config->n_events);
	t->event = t->clock ? (uint32_t)(t->clock - config->events) : 0;
}

void op_unsampled_deinit(struct op_unsampled_tracker *t)
{
	op_map_each(slot, &t->accounts)
		free(slot->value);
	op_map_deinit(&t->accounts);
	op_profile_deinit(&t->totals);
}

/* The applications are only a hint, so a lack of room drops them. The total is still right. */
static void report(struct op_unsampled_tracker *t, const struct op_process *process, uint64_t ns,
		   uint64_t runs)
{
	struct op_hit *hit = process->exe ? op_queue_reserve(t->queue, sizeof(*hit)) : NULL;

	if (!hit)
		return;
	*hit = (struct op_hit){
		.is_unsampled = true, .weight = ns, .count = runs, .labels.exe = process->exe
	};
	op_queue_add(t->queue, hit);
	op_ignore_error(
		op_profile_add_unsampled(&t->totals, op_image_path(process->exe), ns, runs));
}

static struct account *open_account(struct op_unsampled_tracker *t, uint32_t tgid, bool is_new)
{
	struct account *account = calloc(1, sizeof(*account));

	free(op_map_remove(&t->accounts, tgid));
	if (!account || op_failed(op_map_set(&t->accounts, tgid, account))) {
		free(account);
		return NULL;
	}
	account->is_new = is_new;
	return account;
}

static void close_account(struct op_unsampled_tracker *t, const struct op_tasks *tasks,
			  uint32_t tgid)
{
	op_auto_free struct account *account = op_map_remove(&t->accounts, tgid);
	const struct op_process *process = op_map_get(&tasks->processes, tgid);

	if (account && process && account->is_new && !t->paused && account->samples < FEW_PERIODS)
		report(t, process, 0, 1);
}

void op_unsampled_note(struct op_unsampled_tracker *t, const struct op_tasks *tasks,
		       const struct op_record *record)
{
	if (!t->clock)
		return;
	if (record->type == OP_RECORD_SAMPLE && record->sample.event == t->event) {
		struct account *account = op_map_get(&t->accounts, record->tgid);

		t->weight += record->sample.weight;
		if (account)
			account->samples++;
		if (account && t->clock->kind == OP_EVENT_TIMER)
			account->sampled_ns += record->sample.weight;
	} else if (record->type == OP_RECORD_LOST) {
		t->totals.stats.n[record->lost.stat] += record->lost.count;
	} else if (record->type == OP_RECORD_EXIT && record->tid == record->tgid) {
		close_account(t, tasks, record->tgid);
	} else if ((record->type == OP_RECORD_FORK && record->tid == record->tgid) ||
		   (record->type == OP_RECORD_EXEC && !op_map_get(&t->accounts, record->tgid) &&
		    !t->weight)) {
		/* The command's own process has no fork, and has hardly run before its exec. */
		open_account(t, record->tgid, true);
	}
}

static void poll_process(struct op_unsampled_tracker *t, const struct op_process *process)
{
	struct account *account = op_map_get(&t->accounts, process->tgid);
	bool is_timer = t->clock->kind == OP_EVENT_TIMER;
	uint64_t ns, user_ns = 0;

	if ((!is_timer && (!t->kernel_denied ||
			   !op_process_clock_read(process->tgid, OP_USER_TICKS, &user_ns))) ||
	    !op_process_clock_read(process->tgid, is_timer ? OP_EXACT_TIME : OP_ALL_TICKS, &ns))
		return;
	ns -= op_min(ns, user_ns);
	if (account && !t->paused)
		account->cpu_ns += ns - op_min(ns, account->clock_ns);
	account = account ?: open_account(t, process->tgid, false);
	if (!account)
		return;
	account->clock_ns = op_max(ns, account->clock_ns);
	if (account->cpu_ns <
	    account->sampled_ns + FEW_PERIODS * (is_timer ? t->clock->period : OP_TICK_MAX_NS))
		return;
	report(t, process, account->cpu_ns - account->sampled_ns, 0);
	account->cpu_ns = account->sampled_ns;
	account->is_new = false;
}

/* An exit goes unnoted if notes are lost. */
static void drop_stale_accounts(struct op_unsampled_tracker *t, const struct op_tasks *tasks)
{
	op_auto_vec OP_VEC(uint32_t) stale = { 0 };

	op_map_each(slot, &t->accounts)
		if (!op_map_get(&tasks->processes, slot->key))
			op_ignore_error(op_vec_push(&stale, (uint32_t)slot->key));
	op_vec_each(tgid, &stale)
		free(op_map_remove(&t->accounts, *tgid));
}

static void poll_all(struct op_unsampled_tracker *t, const struct op_tasks *tasks)
{
	if (!t->clock)
		return;
	op_map_each(slot, &tasks->processes)
		poll_process(t, slot->value);
	drop_stale_accounts(t, tasks);
}

void op_unsampled_poll(struct op_unsampled_tracker *t, const struct op_tasks *tasks, uint64_t now)
{
	if (!t->clock || now < t->poll_due)
		return;

	uint64_t before = op_clock_ns(CLOCK_THREAD_CPUTIME_ID);

	poll_all(t, tasks);
	t->poll_due =
		now + op_max((op_clock_ns(CLOCK_THREAD_CPUTIME_ID) - before) * POLL_TIME_PARTS,
			     POLL_MIN_NS);
}

void op_unsampled_pause(struct op_unsampled_tracker *t, const struct op_tasks *tasks, bool paused)
{
	poll_all(t, tasks);
	t->paused = paused;
}

struct op_coverage op_unsampled_coverage(const struct op_unsampled_tracker *t)
{
	return (struct op_coverage){
		.stats = &t->totals.stats,
		.clock = t->clock,
		.weight = t->weight,
		.n_cpus = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN),
		.kernel_denied = t->kernel_denied,
		.apps = t->totals.unsampled.v,
		.n_apps = t->totals.unsampled.n,
	};
}
