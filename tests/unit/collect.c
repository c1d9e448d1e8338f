// SPDX-License-Identifier: GPL-2.0-or-later
/* The collector, fed by a scripted source: the order of records, and the lives of tasks. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "daemon/budget.h"
#include "daemon/collect/collect.h"
#include "daemon/source/perf/anchors.h"
#include "libop/base/text.h"

enum {
	LANES = 3,
	/* Above any real pid, so /proc knows nothing of them. */
	PARENT = 1 << 23,
	CHILD,
	THREAD,
	CODE = 0x400000,
};

static const struct op_settings no_settings;
static struct script {
	struct op_source source;
	OP_VEC(struct op_record) lanes[LANES];
	size_t next[LANES];
	uint64_t horizon;
	struct op_queue queue;
	struct op_collector collector;
	struct op_buffer seen;
} s;

static struct op_error *fill(struct op_source *source, uint64_t *horizon)
{
	*horizon = op_min(*horizon, s.horizon);
	s.horizon = UINT64_MAX;
	return NULL;
}

static const struct op_record *peek(struct op_source *source, uint32_t lane)
{
	return s.next[lane] < s.lanes[lane].n ? &s.lanes[lane].v[s.next[lane]] : NULL;
}

static void pop(struct op_source *source, uint32_t lane)
{
	s.next[lane]++;
}

static int set_up(void **state)
{
	static const struct op_source_ops ops = { .fill = fill, .peek = peek, .pop = pop };

	s = (struct script){ .source = { .ops = &ops, .n_lanes = LANES }, .horizon = UINT64_MAX };
	assert_null(op_queue_init(&s.queue));
	assert_null(op_collector_init(&s.collector, &s.source, &s.queue,
				      &(struct op_source_config){ .settings = &no_settings }));
	return 0;
}

static int tear_down(void **state)
{
	op_queue_deinit(&s.queue);
	op_collector_deinit(&s.collector);
	op_buffer_deinit(&s.seen);
	for (int i = 0; i < LANES; i++)
		op_vec_deinit(&s.lanes[i]);
	return 0;
}

/* Times are in tens of microseconds. */
static struct op_record *add(int lane, uint64_t time, enum op_record_type type, uint32_t tid)
{
	uint32_t tgid = tid == THREAD ? PARENT : tid;

	assert_null(op_vec_push(&s.lanes[lane], (struct op_record){ .type = type,
								    .time = time * 10000,
								    .tgid = tgid,
								    .tid = tid }));
	return &s.lanes[lane].v[s.lanes[lane].n - 1];
}

static void map(int lane, uint64_t time, uint32_t tid, const char *path)
{
	add(lane, time, OP_RECORD_MAP, tid)->map = (struct op_map_desc){ .tgid = tid,
									 .tid = tid,
									 .start = CODE,
									 .size = 4096,
									 .inode = (uint64_t)path[1],
									 .path = path };
}

static void run_program(int lane, uint64_t time, uint32_t tid, const char *path)
{
	add(lane, time, OP_RECORD_EXEC, tid)->comm = path + 1;
	map(lane, time + 2, tid, path);
}

static void spawn(int lane, uint64_t time, uint32_t tid)
{
	struct op_record *record = add(lane, time, OP_RECORD_FORK, tid);

	record->parent.tgid = record->parent.tid = PARENT;
}

static struct op_sample_record *sample(int lane, uint64_t time, enum op_record_type type,
				       uint32_t tid)
{
	struct op_record *record = add(lane, time, type, tid);

	record->sample = (struct op_sample_record){ .weight = 1, .ip = CODE };
	return &record->sample;
}

static void lose(int lane, uint64_t time, enum op_stat stat)
{
	struct op_record *record = add(lane, time, OP_RECORD_LOST, 0);

	record->lost.stat = stat;
	record->lost.count = 1;
}

static const char *path_of(const struct op_image *image)
{
	return image ? op_image_path(image) : "?";
}

/* "comm:application:image " for each hit; for waits, "image:tag:count:time ". */
static const char *hits(bool waits)
{
	const struct op_hit *hit;

	assert_null(op_collect(&s.collector));
	for (size_t at = 0; at < s.queue.open->size; at += op_hit_size(hit)) {
		hit = (const void *)((const char *)s.queue.open->hits + at);

		const char *leaf = hit->n_user ? path_of(op_hit_user(hit)->image) : "kernel";

		if (waits)
			op_put_format(&s.seen, "%s:%u:%u:%u ", leaf, hit->labels.tag,
				      (unsigned int)hit->count,
				      (unsigned int)(hit->weight / 10000));
		else
			op_put_format(&s.seen, "%s:%s:%s ", hit->labels.comm,
				      path_of(hit->labels.exe), leaf);
	}
	return op_buffer_text(&s.seen);
}

static void a_short_life_across_cpus_comes_out_right(void **state)
{
	run_program(2, 1, PARENT, "/sh");
	spawn(2, 10, CHILD);
	sample(0, 11, OP_RECORD_SAMPLE, CHILD);
	run_program(1, 12, CHILD, "/ls");
	sample(0, 13, OP_RECORD_SAMPLE, CHILD)->in_kernel = true;
	sample(0, 15, OP_RECORD_SAMPLE, CHILD);
	add(2, 16, OP_RECORD_EXIT, CHILD);
	sample(1, 17, OP_RECORD_SAMPLE, CHILD)->in_kernel = true;
	sample(0, 18, OP_RECORD_SAMPLE, PARENT);
	assert_string_equal(hits(false),
			    "sh:/sh:/sh ls:/ls:kernel ls:/ls:/ls ls:/ls:kernel sh:/sh:/sh ");
}

static void a_pid_that_is_used_again_inherits_nothing(void **state)
{
	run_program(0, 1, PARENT, "/sh");
	spawn(0, 10, CHILD);
	run_program(0, 11, CHILD, "/ls");
	add(0, 20, OP_RECORD_EXIT, CHILD);
	spawn(1, 21, CHILD);
	sample(2, 22, OP_RECORD_SAMPLE, CHILD);
	assert_string_equal(hits(false), "sh:/sh:/sh ");
}

static void threads_share_mappings_and_outlive_their_leader(void **state)
{
	run_program(0, 1, PARENT, "/sh");
	spawn(0, 10, THREAD);
	add(1, 11, OP_RECORD_RENAME, THREAD)->comm = "worker";
	map(0, 12, PARENT, "/lib");
	sample(1, 13, OP_RECORD_SAMPLE, PARENT);
	add(0, 14, OP_RECORD_EXIT, PARENT);
	assert_string_equal(hits(false), "sh:/sh:/lib ");
	op_buffer_cut(&s.seen, 0);
	sample(1, 15, OP_RECORD_SAMPLE, THREAD);
	assert_string_equal(hits(false), "sh:/sh:/lib worker:/sh:/lib ");
}

static void after_lost_notes_old_mappings_are_not_believed(void **state)
{
	run_program(0, 1, PARENT, "/sh");
	sample(1, 5, OP_RECORD_SAMPLE, PARENT);
	lose(0, 6, OP_STAT_NOTES_LOST);
	sample(1, 7, OP_RECORD_SAMPLE, PARENT);
	assert_string_equal(hits(false), "sh:/sh:/sh [unknown]:?:? ");
	assert_int_equal(s.queue.open->stats.n[OP_STAT_NOTES_LOST], 1);
}

static void note_time(void *data, const struct op_record *record)
{
	op_put_format(&s.seen, "%u ", (unsigned int)(record->time / 10000));
}

static void records_past_the_horizon_wait(void **state)
{
	op_cleanup(op_merge_deinit) struct op_merger merger = { 0 };
	uint64_t horizon = UINT64_MAX;

	for (int i = 0; i < 9; i++)
		add(i * i % LANES, (uint64_t)i, OP_RECORD_EXIT, CHILD);
	s.horizon = 40000;
	assert_null(op_merge_pass(&merger, &s.source, &horizon, note_time, NULL));
	assert_string_equal(s.seen.data, "0 1 2 3 4 ");
	add(2, 5, OP_RECORD_EXIT, CHILD);
	horizon = UINT64_MAX;
	assert_null(op_merge_pass(&merger, &s.source, &horizon, note_time, NULL));
	assert_string_equal(s.seen.data, "0 1 2 3 4 5 5 6 7 8 ");
}

static void a_full_queue_counts_what_it_drops(void **state)
{
	enum {
		N = 250000
	};
	uint64_t kept = 0;

	run_program(0, 1, PARENT, "/sh");
	for (int i = 0; i < N; i++)
		sample(0, 5, OP_RECORD_SAMPLE, PARENT);
	assert_null(op_collect(&s.collector));
	for (const struct op_batch *batch = s.queue.first; batch; batch = batch->next)
		kept += batch->size / op_hit_size_for(0, 1);
	kept += s.queue.open->size / op_hit_size_for(0, 1);
	assert_in_range(kept, N / 2, N - 1);
	assert_int_equal(kept + s.queue.open->stats.n[OP_STAT_LOST_BACKLOG], N);
}

static void wait_for(uint64_t from, uint64_t length, bool stack, bool runnable)
{
	if (stack)
		sample(0, from, OP_RECORD_SWITCH_OUT, PARENT);
	*sample(1, from, OP_RECORD_SWITCH_OUT, PARENT) =
		(struct op_sample_record){ .in_kernel = true, .runnable = runnable };
	add(2, from + length, OP_RECORD_SWITCH_IN, PARENT);
}

static void a_short_wait_stands_for_those_without_stacks_and_a_long_one_for_itself(void **state)
{
	run_program(0, 1, PARENT, "/sh");
	wait_for(10, 3, false, false);
	wait_for(20, 3, false, false);
	wait_for(30, 5, true, true);
	wait_for(40, 1000, true, false);
	wait_for(2000, 700, false, false);
	wait_for(3000, 3, true, false);
	add(0, 4000, OP_RECORD_EXIT, PARENT);
	/* What no stack has taken on by the end is counted without one. */
	assert_string_equal(hits(true), "/sh:1:1:5 /sh:0:1:1000 ?:0:1:700 /sh:0:2:6 ?:0:1:3 ");
}

static void a_wait_that_was_held_up_does_not_stand_for_quick_ones(void **state)
{
	run_program(0, 1, PARENT, "/sh");
	wait_for(10, 120, false, false);
	for (uint64_t i = 0; i < 640; i++)
		wait_for(200 + 4 * i, 2, false, false);
	wait_for(3000, 150, true, false);
	wait_for(4000, 2, true, false);
	add(0, 5000, OP_RECORD_EXIT, PARENT);
	/* The first takes the one wait like itself. The second takes 21 of the 640. */
	assert_string_equal(hits(true), "/sh:0:2:270 /sh:0:22:44 ?:0:619:1238 ");
}

static void the_budget_slows_down_and_recovers(void **state)
{
	struct op_budget budget;
	uint64_t now = OP_NS_PER_S, cpu_ns = 0;

	op_budget_init(&budget, 5000, 2);
	/* At the full rate the daemon would take 10% of a CPU, where it may have 1%. */
	for (int i = 0; i < 6; i++, now += OP_NS_PER_S)
		cpu_ns += OP_NS_PER_S / 10 / op_budget_check(&budget, now, cpu_ns, 0);
	assert_in_range(budget.divisor, 10, 20);
	for (int i = 0; i < 6; i++, now += OP_NS_PER_S)
		cpu_ns += OP_NS_PER_S / 250 / op_budget_check(&budget, now, cpu_ns, 0);
	assert_int_equal(budget.divisor, 1);
}

static void count_notice(void *data, const struct op_error *warning)
{
	op_put_format(data, "%s\n", warning->message);
}

/* Each second, samples cost @samples_ms at the full rate, and all else @fixed_ms. 10 are allowed. */
static uint64_t run_budget(struct op_budget *budget, uint64_t samples_ms, uint64_t fixed_ms,
			   struct op_buffer *said)
{
	uint64_t cpu_ns = 0, fixed_ns = 0, unmet_ns = 0;

	op_budget_init(budget, 5000, 2);
	for (uint64_t second = 1; second <= 11; second++) {
		op_budget_check(budget, second * OP_NS_PER_S, cpu_ns, fixed_ns);
		unmet_ns += op_budget_report(
			budget, &(struct op_notices){ .warn = count_notice, .data = said });
		fixed_ns += fixed_ms * OP_NS_PER_MS;
		cpu_ns += fixed_ms * OP_NS_PER_MS + samples_ms * OP_NS_PER_MS / budget->divisor;
	}
	return unmet_ns / OP_NS_PER_S;
}

static void a_budget_that_no_rate_can_meet_is_reported_once(void **state)
{
	op_auto_buffer struct op_buffer said = { 0 };
	struct op_budget budget;

	assert_int_equal(run_budget(&budget, 20, 6, &said), 0);
	assert_in_range(budget.divisor, 5, 10);
	assert_int_equal(said.size, 0);

	assert_int_equal(run_budget(&budget, 2, 40, &said), 10);
	assert_int_equal(budget.divisor, 1);
	assert_non_null(
		strstr(said.data, "--max-overhead=0.5 cannot be met: the daemon takes 2.1%"));
	assert_ptr_equal(strchr(said.data, '\n'), said.data + said.size - 1);

	assert_int_equal(run_budget(&budget, 50, 300, &said), 10);
	assert_int_equal(budget.divisor, 1);

	assert_in_range(run_budget(&budget, 5000, 0, &said), 5, 9);
	assert_non_null(strstr(said.data, "even at 1/256 of the rate"));
}

#define SCRIPTED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

static void the_rings_of_256_cpus_fit_in_256_mb_at_97_hz(void **state)
{
	struct op_event timer = { .kind = OP_EVENT_TIMER, .period = OP_NS_PER_S / 97 };
	const struct op_source_config config = { .settings = &(struct op_settings){ 0 },
						 .events = &timer,
						 .n_events = 1,
						 .depth = 1024 };
	struct op_perf_plan plan;
	uint64_t bytes = 0;

	assert_null(op_perf_plan_init(&plan, &config, 256));
	for (int kind = 0; kind < OP_PERF_KINDS; kind++)
		bytes += 256 * plan.ring_size[kind];
	assert_in_range(bytes, 1, 160 << 20);
	op_vec_deinit(&plan.streams);
}

static void count_warning(void *data, const struct op_error *warning)
{
	assert_non_null(strstr(warning->message, "may miss calls"));
	++*(int *)data;
}

static void a_process_that_gets_no_anchor_is_reported_once(void **state)
{
	int warnings = 0;
	struct op_perf_anchors anchors = { .notices = &(struct op_notices){ .warn = count_warning,
									    .data = &warnings } };
	/* No tracepoint has this number. */
	struct op_perf_stream stream = { .attr.config = INT32_MAX, .is_uprobe = true };
	const struct op_perf_plan plan = { .streams = { .v = &stream, .n = 1 },
					   .needs_anchors = true };
	const struct op_record note = { .type = OP_RECORD_FORK, .tgid = getpid(), .tid = getpid() };

	op_perf_anchors_note(&anchors, &plan, &note);
	op_perf_anchors_note(&anchors, &plan, &note);
	assert_int_equal(warnings, 1);
	assert_int_equal(anchors.open.n, 0);
	op_perf_anchors_close(&anchors);
}

static void *wait_for_lock(void *lock)
{
	pthread_mutex_lock(lock);
	pthread_mutex_unlock(lock);
	return NULL;
}

static void note_fork_by(struct op_perf_anchors *anchors, const struct op_perf_plan *plan,
			 uint32_t parent)
{
	op_perf_anchors_note(anchors, plan,
			     &(struct op_record){ .type = OP_RECORD_FORK,
						  .tgid = CHILD,
						  .tid = CHILD,
						  .parent.tid = parent });
}

static void the_parent_that_forked_longest_ago_gives_up_its_anchor(void **state)
{
	struct op_perf_stream stream = {
		.attr = { .type = PERF_TYPE_SOFTWARE, .exclude_kernel = 1 }, .kind = OP_PERF_SAMPLES
	};
	const struct op_perf_plan plan = { .streams = { .v = &stream, .n = 1 },
					   .anchors_parents = true };
	struct op_perf_anchors anchors = { .most = &(size_t){ 2 } };
	pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	op_auto_vec struct op_ids tids = { 0 };
	pthread_t threads[2];

	pthread_mutex_lock(&lock);
	for (int i = 0; i < 2; i++)
		assert_int_equal(pthread_create(&threads[i], NULL, wait_for_lock, &lock), 0);
	assert_null(op_ids_of_threads(getpid(), &tids));
	note_fork_by(&anchors, &plan, tids.v[0]);
	note_fork_by(&anchors, &plan, tids.v[1]);
	note_fork_by(&anchors, &plan, tids.v[0]);
	note_fork_by(&anchors, &plan, tids.v[2]);
	assert_int_equal(anchors.parents.n, 2);
	assert_int_equal(anchors.parents.v[0].tid, tids.v[0]);
	assert_int_equal(anchors.parents.v[1].tid, tids.v[2]);
	op_perf_anchors_note(&anchors, &plan,
			     &(struct op_record){ .type = OP_RECORD_EXIT, .tid = tids.v[2] });
	assert_int_equal(anchors.parents.n, 1);
	op_perf_anchors_close(&anchors);
	pthread_mutex_unlock(&lock);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCRIPTED(a_short_life_across_cpus_comes_out_right),
		SCRIPTED(a_pid_that_is_used_again_inherits_nothing),
		SCRIPTED(threads_share_mappings_and_outlive_their_leader),
		SCRIPTED(after_lost_notes_old_mappings_are_not_believed),
		SCRIPTED(records_past_the_horizon_wait),
		SCRIPTED(a_full_queue_counts_what_it_drops),
		SCRIPTED(a_short_wait_stands_for_those_without_stacks_and_a_long_one_for_itself),
		SCRIPTED(a_wait_that_was_held_up_does_not_stand_for_quick_ones),
		cmocka_unit_test(the_budget_slows_down_and_recovers),
		cmocka_unit_test(a_budget_that_no_rate_can_meet_is_reported_once),
		cmocka_unit_test(the_rings_of_256_cpus_fit_in_256_mb_at_97_hz),
		cmocka_unit_test(a_process_that_gets_no_anchor_is_reported_once),
		cmocka_unit_test(the_parent_that_forked_longest_ago_gives_up_its_anchor),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
