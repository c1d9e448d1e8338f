// SPDX-License-Identifier: GPL-2.0-or-later
/* ocount: counts events in a command, in processes or threads, or on CPUs. */
#include "utils/ocount/ocount.h"

#include <inttypes.h>
#include <sys/resource.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/pid_words.h"
#include "libop/event/open.h"
#include "utils/common/target.h"

/* A thread has no pidfd before Linux 6.9, so we check this often whether the tasks still exist. */
#define POLL_INTERVAL_NS (100 * OP_NS_PER_MS)
#define ATTACH_TRIES 8

struct counter {
	struct op_counter counter;
	size_t row;
	struct op_reading last;
};

struct ocount {
	struct op_count_args args;
	struct op_target target;
	struct op_pmus pmus;
	struct op_ids absent[OP_EVENTS_MAX]; /* by event: the CPUs that lack it */
	struct op_ids threads; /* of the processes that are counted, when counting began */
	struct op_ids denied; /* the processes among them that may not be counted */
	OP_VEC(struct op_counter_target) places;
	OP_VEC(struct counter) counters;
	struct op_count_table table;
	uint64_t last_read_ns;
	FILE *out;
};

/* Replaces @all with the threads of the named processes and their descendants, but for ocount. */
static op_must_check struct op_error *list_threads(const struct op_ids *pids, struct op_ids *all)
{
	op_auto_vec struct op_ids tree = { 0 }, some = { 0 };

	all->n = 0;
	OP_TRY(op_process_tree(pids, &tree));
	op_vec_keep(tgid, &tree, *tgid != (uint32_t)getpid());
	op_vec_each(tgid, &tree) {
		OP_TRY(op_ids_of_threads(*tgid, &some));
		op_vec_each(tid, &some)
			OP_TRY(op_vec_push(all, *tid));
	}
	op_ids_sort_unique(all);
	return NULL;
}

static op_must_check struct op_error *find_places(struct ocount *o)
{
	enum op_count_scope scope = o->args.scope;
	bool by_process = scope == OP_COUNT_PROCESSES;
	struct op_counter_target place = { .cpu = -1, .tid = -1, .inherit = by_process };

	if (scope == OP_COUNT_COMMAND) {
		place.tid = o->target.pid;
		place.inherit = place.on_exec = true;
		return op_vec_push(&o->places, place);
	}
	/* The kernel would take thread 0 to mean the calling thread. */
	if (scope == OP_COUNT_THREADS && !o->args.ids.v[0])
		return op_error_new(ESRCH, "give a running one", "there is no thread 0");
	if (by_process)
		OP_TRY(list_threads(&o->args.ids, &o->threads));
	op_vec_each(id, by_process ? &o->threads : &o->args.ids) {
		if (scope < OP_COUNT_PROCESSES)
			place.cpu = (int)*id;
		else
			place.tid = (int)*id;
		OP_TRY(op_vec_push(&o->places, place));
	}
	return NULL;
}

/* If the user may not count in the kernel, this falls back to user mode, with a warning. */
static op_must_check struct op_error *open_counter(struct ocount *o, struct op_event *event,
						   const struct op_counter_target *place,
						   struct op_counter *counter)
{
	struct op_ids *absent = &o->absent[event - o->args.events];
	struct op_error *err = op_counter_open(event, &o->pmus, place, counter, absent);

	if (!err || err->code != EACCES || !event->kernel || !event->user)
		return err;
	op_error_destroy(err);
	event->kernel = false;
	err = op_counter_open(event, &o->pmus, place, counter, absent);
	event->kernel = err;
	OP_TRY(err);
	op_warnf(&op_cli_notices, EACCES, "run as root, or lower kernel.perf_event_paranoid to 1",
		 "%s is counted in user mode only", event->name);
	return NULL;
}

/* Returns @err, unless it is about a thread that has just ended, or another user's descendant. */
static op_must_check struct op_error *
leave_out(struct ocount *o, const struct op_counter_target *place, struct op_error *err)
{
	if (o->args.scope != OP_COUNT_PROCESSES)
		return err;

	uint32_t tgid = op_tgid_of((uint32_t)place->tid);

	if ((err->code != EACCES && err->code != EPERM) || op_ids_has(&o->args.ids, tgid))
		return op_error_except(err, ESRCH);
	op_error_destroy(err);
	return tgid ? op_vec_push(&o->denied, tgid) : NULL;
}

static op_must_check struct op_error *open_event(struct ocount *o, struct op_event *event)
{
	size_t first_row = o->table.rows.n;

	if (o->args.verbose)
		fprintf(stderr,
			"ocount: %s is type %u, config %#" PRIx64 ", config1 %#" PRIx64 "\n",
			event->name, event->perf_type, event->perf_config, event->perf_config1);
	op_vec_each(place, &o->places) {
		struct op_counted_row row = { .event = event->name,
					      .place = op_max(place->cpu, place->tid) };
		op_cleanup(op_counter_close) struct op_counter counter = { 0 };
		struct op_error *err = open_counter(o, event, place, &counter);

		if (err) {
			OP_TRY(leave_out(o, place, err));
			continue;
		}
		if (!counter.parts.n)
			continue;
		if (o->args.by_cpu || o->args.by_thread || o->table.rows.n == first_row)
			OP_TRY(op_vec_push(&o->table.rows, row));
		OP_TRY(op_vec_push(&o->counters, (struct counter){ .counter = counter,
								   .row = o->table.rows.n - 1 }));
		counter = (struct op_counter){ 0 };
	}
	if (o->table.rows.n == first_row && o->absent[event - o->args.events].n)
		return op_error_new(ENOENT, "'ophelp' lists the events of this machine",
				    "cannot count %s on any of those CPUs", event->name);
	return NULL;
}

/* Fills the table with what has been counted since the last call. */
static op_must_check struct op_error *read_counters(struct ocount *o)
{
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);

	o->table.elapsed_ns = now - o->last_read_ns;
	o->last_read_ns = now;
	op_vec_each(row, &o->table.rows)
		row->count = row->enabled_ns = row->running_ns = 0;
	op_vec_each(counter, &o->counters) {
		struct op_counted_row *row = &o->table.rows.v[counter->row];
		struct op_reading before = counter->last, *after = &counter->last;

		OP_TRY(op_counter_read(&counter->counter, after));

		struct op_reading delta = { .count = after->count - before.count,
					    .running_ns = after->running_ns - before.running_ns };

		after->enabled_ns = op_max(after->enabled_ns, before.enabled_ns + delta.running_ns);
		delta.enabled_ns = after->enabled_ns - before.enabled_ns;
		row->count += op_reading_estimate(&delta);
		row->enabled_ns += delta.enabled_ns;
		row->running_ns += delta.running_ns;
	}
	return NULL;
}

static op_must_check struct op_error *print(struct ocount *o)
{
	OP_TRY(read_counters(o));
	(o->args.brief ? op_count_print_brief : op_count_print)(o->out, &o->table);
	if (fflush(o->out) || ferror(o->out))
		return op_error_write("cannot write %s",
				      o->args.output ? o->args.output : "the counts");
	return NULL;
}

/* A zombie counts as dead, unless @with_threads is set and its process still has other threads. */
static bool is_alive(uint32_t id, bool with_threads)
{
	op_auto_buffer struct op_buffer status = { 0 };

	if (op_failed(op_read_proc(id, "status", &status)))
		return false;
	return !strstr(op_buffer_text(&status), "\nState:\tZ") ||
	       (with_threads && !strstr(op_buffer_text(&status), "\nThreads:\t1\n"));
}

static bool all_gone(const struct op_count_args *args)
{
	op_vec_each(id, &args->ids)
		if (is_alive(*id, args->scope == OP_COUNT_PROCESSES))
			return false;
	return true;
}

static op_must_check struct op_error *count(struct ocount *o)
{
	uint64_t step = o->args.interval_ms * OP_NS_PER_MS, printed = 0;
	uint64_t due = step ? o->last_read_ns + step : UINT64_MAX;
	bool tasks = o->args.scope >= OP_COUNT_PROCESSES;

	for (;;) {
		uint64_t wake =
			tasks ? op_min(due, op_clock_ns(CLOCK_MONOTONIC) + POLL_INTERVAL_NS) : due;

		OP_TRY(op_target_wait(&o->target, NULL, 0, wake == UINT64_MAX ? 0 : wake));
		if (o->target.ended || (tasks && all_gone(&o->args)))
			return print(o);
		if (op_clock_ns(CLOCK_MONOTONIC) < due)
			continue;
		OP_TRY(print(o));
		if (++printed == o->args.n_intervals)
			return NULL;
		while (due <= o->last_read_ns)
			due += step;
	}
}

static op_must_check struct op_error *open_counters(struct ocount *o)
{
	OP_TRY(find_places(o));
	for (uint32_t i = 0; i < o->args.n_events; i++)
		OP_TRY(open_event(o, &o->args.events[i]));
	return NULL;
}

static void close_counters(struct ocount *o)
{
	op_vec_each(counter, &o->counters)
		op_counter_close(&counter->counter);
	o->counters.n = o->places.n = o->table.rows.n = 0;
}

/* A task that starts meanwhile may or may not inherit the counters, so that calls for a new try. */
static op_must_check struct op_error *attach(struct ocount *o)
{
	op_auto_vec struct op_ids started = { 0 };
	int tries = 0;

	do {
		close_counters(o);
		OP_TRY(open_counters(o));
		OP_TRY(list_threads(&o->args.ids, &started));
		op_vec_keep(tid, &started, !op_ids_has(&o->threads, *tid));
	} while (started.n && ++tries < ATTACH_TRIES);
	if (!o->counters.n)
		return op_error_new(ESRCH, "give a running one, other than ocount",
				    "there is no process to count");
	if (started.n)
		op_warnf(&op_cli_notices, EAGAIN, "those that start later are",
			 "%zu of the tasks that began just now may not be counted", started.n);
	op_ids_sort_unique(&o->denied);
	op_vec_each(tgid, &o->denied)
		op_warnf(&op_cli_notices, EACCES, "run as root to include it",
			 "process %u is left out, as you may not count it", *tgid);
	return NULL;
}

static op_must_check struct op_error *prepare(struct ocount *o)
{
	struct rlimit files;

	/* Each counter needs a descriptor. The command was forked earlier, and keeps its limit. */
	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ .rlim_cur = files.rlim_max,
							   .rlim_max = files.rlim_max });
	op_pmus_read(&o->pmus);
	OP_TRY(o->args.scope == OP_COUNT_PROCESSES ? attach(o) : open_counters(o));
	for (uint32_t i = 0; i < o->args.n_events; i++)
		op_event_warn_absent(&o->args.events[i], &o->absent[i], &op_cli_notices);
	o->out = o->args.output ? fopen(o->args.output, "we") : stdout;
	if (!o->out)
		return op_error_os(errno, "choose a place that you may write to", "cannot write %s",
				   o->args.output);
	o->table.args = &o->args;
	o->table.place_title = o->args.by_cpu ? "CPU" : o->args.by_thread ? "Task ID" : NULL;
	return read_counters(o);
}

static op_must_check struct op_error *run(struct ocount *o)
{
	OP_TRY(op_target_init(&o->target, o->args.command));
	if (o->args.scope == OP_COUNT_COMMAND)
		OP_TRY(op_target_fork(&o->target));
	OP_TRY(prepare(o));
	if (!o->args.command && !o->args.n_intervals)
		fprintf(stderr, "ocount: Press Ctrl-C or 'kill -SIGINT %d' to stop counting\n",
			getpid());
	OP_TRY(op_target_release(&o->target));

	struct op_error *err = count(o);

	/* Wait for the command even if counting has stopped early. */
	if (o->args.scope == OP_COUNT_COMMAND)
		op_warn(&op_cli_notices, op_target_wait(&o->target, NULL, 0, 0));
	op_target_terminate(&o->target);
	return err;
}

int main(int argc, const char **argv)
{
	op_auto_vec op_argument_vec words = { 0 };
	op_auto_popt poptContext popt = NULL;
	struct ocount o = { .target = OP_TARGET_INIT };
	struct op_error *err = op_pid_words_parse(argc, argv, op_count_options, &words, &popt) ?:
				       op_count_args_parse(&o.args, popt);

	if (!err && !o.args.done)
		err = run(&o);
	if (o.out && o.out != stdout)
		fclose(o.out);
	close_counters(&o);
	op_pmus_deinit(&o.pmus);
	for (uint32_t i = 0; i < o.args.n_events; i++)
		op_vec_deinit(&o.absent[i]);
	op_vec_deinit(&o.threads);
	op_vec_deinit(&o.denied);
	op_vec_deinit(&o.counters);
	op_vec_deinit(&o.places);
	op_vec_deinit(&o.table.rows);
	op_count_args_deinit(&o.args);
	return op_target_finish(&o.target, err);
}
