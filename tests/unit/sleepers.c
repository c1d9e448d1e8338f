// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The finder of blocked threads, on child processes, with a read of their memory that misbehaves;
 * and its parsers.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <poll.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "daemon/source/sleepers/finder.h"
#include "daemon/source/sleepers/proc_text.h"
#include "libop/base/clock.h"

#define PATIENCE_NS (60 * OP_NS_PER_S)

static struct op_finder *finder;
/* The first has the lower ID, so its stack is read first. Each echoes the bytes that it gets. */
static struct child {
	pid_t pid;
	int ask, answer;
} children[2];
static void (*_Atomic before_first_is_read)(void);
static sem_t released;

ssize_t process_vm_readv(pid_t pid, const struct iovec *to, unsigned long n_to,
			 const struct iovec *from, unsigned long n_from, unsigned long flags)
{
	void (*mishap)(void) =
		pid == children[0].pid ? atomic_exchange(&before_first_is_read, NULL) : NULL;

	if (mishap)
		mishap();
	return syscall(SYS_process_vm_readv, pid, to, n_to, from, n_from, flags);
}

static struct child start_child(void)
{
	int ask[2] = { 0 }, answer[2] = { 0 };
	char byte;

	assert_false(pipe(ask) || pipe(answer));

	pid_t pid = fork();

	if (!pid) {
		close(ask[1]);
		while (read(ask[0], &byte, 1) == 1 && write(answer[1], &byte, 1) == 1)
			;
		_exit(0);
	}
	assert_true(pid > 0);
	close(ask[0]);
	close(answer[1]);
	return (struct child){ .pid = pid, .ask = ask[1], .answer = answer[0] };
}

static int set_up(void **state)
{
	struct child a = start_child(), b = start_child();
	struct op_error *no_bpf;

	children[a.pid > b.pid] = a;
	children[a.pid < b.pid] = b;
	assert_null(op_finder_create(&(struct op_copy_limits){ .stack_size = 65536 }, &no_bpf,
				     &finder));
	op_error_destroy(no_bpf);
	return 0;
}

static int tear_down(void **state)
{
	op_finder_destroy(finder);
	for (int i = 0; i < 2; i++) {
		kill(children[i].pid, SIGKILL);
		waitpid(children[i].pid, NULL, 0);
		close(children[i].ask);
		close(children[i].answer);
	}
	return 0;
}

static void take_some(struct op_sleepers *out)
{
	poll(&(struct pollfd){ .fd = op_finder_fd(finder), .events = POLLIN }, 1, 10);
	assert_null(op_finder_take(finder, UINT64_MAX, out));
}

/* Searches until both children are found asleep, and asks for their stacks. */
static void find_and_copy(void)
{
	uint64_t deadline = op_clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS;
	struct op_sleepers found = { 0 };

	while (!found.first || found.first == found.last || found.first->record.sample.runnable ||
	       found.last->record.sample.runnable) {
		struct op_ids tids = { 0 };

		assert_true(op_clock_ns(CLOCK_MONOTONIC) < deadline);
		op_sleepers_clear(&found);
		for (int i = 0; i < 2; i++)
			assert_null(op_vec_push(&tids, (uint32_t)children[i].pid));
		op_finder_search(finder, &tids, op_clock_ns(CLOCK_MONOTONIC));
		while (op_finder_is_searching(finder))
			take_some(&found);
		take_some(&found);
	}
	op_finder_copy(finder, &found);
}

static void expect_only_copy_of(const struct child *child)
{
	uint64_t deadline = op_clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS;
	struct op_sleepers copied = { 0 };

	while (!copied.first) {
		assert_true(op_clock_ns(CLOCK_MONOTONIC) < deadline);
		take_some(&copied);
	}
	assert_ptr_equal(copied.first, copied.last);
	assert_int_equal(copied.first->record.tid, child->pid);
	assert_true(copied.first->record.sample.stack.size[0] > 0);
	op_sleepers_clear(&copied);
}

static void hang(void)
{
	sem_wait(&released);
}

static void a_process_that_blocks_the_read_holds_up_no_other(void **state)
{
	sem_init(&released, 0, 0);
	before_first_is_read = hang;
	find_and_copy();
	expect_only_copy_of(&children[1]);
	sem_post(&released);
	expect_only_copy_of(&children[0]);
}

static void wake_first(void)
{
	char byte = 0;

	if (write(children[0].ask, &byte, 1) != 1 || read(children[0].answer, &byte, 1) != 1)
		abort();
}

static void the_stack_of_a_thread_that_ran_meanwhile_is_dropped(void **state)
{
	before_first_is_read = wake_first;
	find_and_copy();
	expect_only_copy_of(&children[1]);
}

#define RIGGED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

static void files_in_proc_are_read_whatever_the_name(void **state)
{
	char inside[] = "1:cpu:/a\n0::/..b/c\n", outside[] = "0::/..\n";
	struct op_proc_status status;
	struct op_proc_stat stat;
	struct op_regs regs;

	assert_true(op_proc_parse_status("Name:\tTgid: 9\nState:\tS\nTgid:\t70\n"
					 "voluntary_ctxt_switches:\t5\n"
					 "nonvoluntary_ctxt_switches:\t2\n",
					 &status));
	assert_int_equal(status.tgid, 70);
	assert_int_equal(status.switches, 7);
	assert_true(op_proc_parse_stat("71 (a) 4 4 4) S 1 70 70 0 -1 64 0 0 0 0 0 0 0 0 20 0 2 0 9 "
				       "9 9 9 9 9 4290000000 0 0 0 0 0 0 1 0 0 17 3 0",
				       &stat));
	assert_int_equal(stat.word_size, 4);
	assert_int_equal(stat.cpu, 3);
	assert_true(op_proc_parse_syscall("-1 0x7000 0x4010\n", 8, &regs));
	assert_int_equal(regs.r[OP_REG_SP], 0x7000);
	assert_false(op_proc_parse_syscall("running\n", 8, &regs));
	assert_string_equal(op_proc_parse_cgroup(inside), "..b/c");
	assert_null(op_proc_parse_cgroup(outside));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(files_in_proc_are_read_whatever_the_name),
		RIGGED(a_process_that_blocks_the_read_holds_up_no_other),
		RIGGED(the_stack_of_a_thread_that_ran_meanwhile_is_dropped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
