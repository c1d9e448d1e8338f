// SPDX-License-Identifier: GPL-2.0-or-later
/* Which processes a commit keeps, and that their number stays within the allowance. */
#include "daemon/write/noticeable.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
	N_PROCESSES = 1000
};

static struct {
	struct op_noticeable noticeable;
	struct op_profile tables;
	struct op_process_info infos[N_PROCESSES]; /* indexed by pid */
	uint32_t context;
	uint64_t kept[N_PROCESSES]; /* the samples that the last commit stored under each pid */
} rig;

static int set_up(void **state)
{
	memset(&rig, 0, sizeof(rig));
	op_profile_init(&rig.tables);
	for (uint32_t pid = 0; pid < N_PROCESSES; pid++)
		rig.infos[pid] = (struct op_process_info){ .references = 1, .tgid = pid };
	return op_failed(op_profile_context(&rig.tables, &(struct op_context){ 0 }, &rig.context));
}

static int tear_down(void **state)
{
	op_noticeable_restart(&rig.noticeable);
	op_profile_deinit(&rig.tables);
	for (uint32_t pid = 0; pid < N_PROCESSES; pid++)
		assert_int_equal(rig.infos[pid].references, 1);
	return 0;
}

/* The pid 0 is the idle task, which has no process. */
static void run(uint32_t pid, uint64_t count)
{
	struct op_sample sample = { .context = rig.context, .count = count, .weight = count };

	assert_null(
		op_noticeable_add(&rig.noticeable, pid ? &rig.infos[pid] : NULL, &sample.process));
	assert_null(op_profile_add_sample(&rig.tables, &sample));
}

static void commit(uint64_t age_s)
{
	static const struct op_event timer = { .kind = OP_EVENT_TIMER };

	op_noticeable_choose(
		&rig.noticeable, &rig.tables,
		&(struct op_commit_facts){ .events = &timer, .segment_age = age_s * OP_NS_PER_S });
	memset(rig.kept, 0, sizeof(rig.kept));
	op_table_each(const struct op_sample, sample, &rig.tables.samples) {
		const struct op_profile_process *process = op_sample_process(&rig.tables, sample);

		rig.kept[process ? process->pid : 0] += sample->count;
	}
	op_table_clear(&rig.tables.samples);
}

static void test_share_or_samples(void **state)
{
	run(0, 980);
	run(1, 9);
	run(2, 11);
	commit(10);
	assert_int_equal(rig.kept[0], 989);
	assert_int_equal(rig.kept[2], 11);

	/* The first has now had 20 samples, and the second stays, also in the next segment. */
	op_noticeable_restart(&rig.noticeable);
	run(0, 100000);
	run(1, 11);
	run(2, 1);
	run(3, 19);
	commit(10);
	assert_int_equal(rig.kept[0], 100019);
	assert_int_equal(rig.kept[1], 11);
	assert_int_equal(rig.kept[2], 1);
}

static void test_allowance_goes_to_the_busiest(void **state)
{
	for (uint32_t pid = 1; pid < N_PROCESSES - 2; pid++)
		run(pid, pid > N_PROCESSES / 2 ? 40 : 30);
	commit(10);
	assert_int_equal(rig.tables.processes.n, 256 + 10);
	for (uint32_t pid = 1; pid <= N_PROCESSES / 2; pid++)
		assert_int_equal(rig.kept[pid], 0);

	run(N_PROCESSES - 2, 99);
	run(N_PROCESSES - 1, 100);
	commit(10);
	assert_int_equal(rig.kept[0], 99);
	assert_int_equal(rig.kept[N_PROCESSES - 1], 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(test_share_or_samples, set_up, tear_down),
		cmocka_unit_test_setup_teardown(test_allowance_goes_to_the_busiest, set_up,
						tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
