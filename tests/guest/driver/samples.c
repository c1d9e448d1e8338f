// SPDX-License-Identifier: GPL-2.0-or-later
/* Tests of what the records of the sample device contain. */
#include <linux/perf_event.h>
#include <poll.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "libop/arch/native.h"
#include "tests/guest/driver/rig.h"

#define PAGE OP_STACK_PAGE
#define LARGEST_PAGE 65536
#define GROUP "/sys/fs/cgroup/outer"

/* Not from the heap, where a thread's stack would be reused. */
static _Alignas(PAGE) uint8_t thread_stack[64 * PAGE];
/* Makes the distance from the stack to the thread pointer large. */
static __thread volatile char thread_data[4 * PAGE];
static pthread_barrier_t started;

static void assert_zero(const uint8_t *from, const uint8_t *to)
{
	while (from < to)
		assert_int_equal(*from++, 0);
}

static void assert_well_formed(const struct op_entry *e)
{
	const uint8_t *end = stack_of(e) + e->stack_size;

	assert_int_equal(e->size, (end - (const uint8_t *)e + OP_SLOT_SIZE - 1) & -OP_SLOT_SIZE);
	assert_zero(end, (const uint8_t *)e + e->size);
	assert_int_equal(e->reserved, 0);
	assert_int_equal(e->ip >> 63, e->flags & OP_ENTRY_KERNEL);
	assert_int_equal(e->n_kernel > 0, e->flags & OP_ENTRY_KERNEL);
}

static void a_full_buffer_counts_each_loss(void **state)
{
	int64_t before = sysctl_get("total_samples"),
		lost_before = sysctl_get("total_samples_lost");
	volatile char frame[100000];

	for (size_t i = 0; i < sizeof(frame); i += 512)
		frame[i] = 1;
	sysctl_set("bufsize", 40960);
	rig_start((struct op_run_request){ 0 });
	for (int round = 0; round < 2; round++) {
		for (int64_t lost = sysctl_get("buffer_overflow");
		     sysctl_get("buffer_overflow") == lost;)
			spin_for_samples(20);
		sysctl_set("pause", 1);
		rig_read();
		sysctl_set("pause", 0);
	}
	rig_finish();
	assert_int_equal(rig.n_entries + sysctl_get("buffer_overflow"),
			 sysctl_get("total_samples") - before);
	assert_int_equal(sysctl_get("total_samples_lost") - lost_before,
			 sysctl_get("buffer_overflow"));
	each_entry(e)
		assert_well_formed(e);
}

static void a_run_may_ask_for_smaller_buffers(void **state)
{
	struct op_run_request request = { .version = OP_DRIVER_VERSION };
	struct op_buffer_status buffer = { 0 };
	struct op_driver_status status = { .buffers = (uintptr_t)&buffer, .n_buffers = 1 };

	rig_open();
	request.sample_slots = OP_RUN_MIN_SLOTS - 1;
	assert_errno(ioctl(rig.hash_map, OP_IOC_PREPARE, &request), EINVAL);
	request.sample_slots = OP_RUN_MAX_SLOTS + 1;
	assert_errno(ioctl(rig.hash_map, OP_IOC_PREPARE, &request), EINVAL);
	request.sample_slots = OP_RUN_MIN_SLOTS;
	rig_start(request);
	assert_int_equal(ioctl(rig.samples, OP_IOC_STATUS, &status), 0);
	assert_int_equal(buffer.size, OP_RUN_MIN_SLOTS * OP_SLOT_SIZE);
	assert_int_equal(sysctl_get("bufsize"), 65536);
	spin_for_samples(200);
	rig_finish();
	assert_true(rig.n_entries > 0);
	each_entry(e)
		assert_well_formed(e);
}

static void samples_are_in_order_and_name_their_task(void **state)
{
	uint64_t time = op_clock_ns(CLOCK_MONOTONIC);

	pin_to(0);
	rig_start_on_self(0);
	spin_for_samples(50);
	rig_finish();
	each_entry(e) {
		assert_in_range(e->time, time, op_clock_ns(CLOCK_MONOTONIC));
		assert_int_equal(e->pid, getpid());
		assert_int_equal(e->tgid, getpid());
		assert_int_equal(e->weight, 1003009);
		assert_int_equal(e->flags & ~(OP_ENTRY_KERNEL | OP_ENTRY_ABSENT), OP_ENTRY_REGS);
		time = e->time;
	}
	assert_true(rig.n_entries >= 50);
}

static void *spin_when_started(void *top)
{
	*(uintptr_t *)top = (uintptr_t)__builtin_frame_address(0);
	thread_data[0] = 1;
	pthread_barrier_wait(&started);
	spin_for_samples(30);
	return NULL;
}

/* Returns how far above the thread's first frame the copies reach, at most. */
static uint64_t overshoot_of_thread(bool born_in_run)
{
	uint64_t most = 0;
	pthread_attr_t attr;
	pthread_t thread;
	uintptr_t top;

	pthread_barrier_init(&started, NULL, 2);
	pthread_attr_init(&attr);
	pthread_attr_setstack(&attr, thread_stack, sizeof(thread_stack));
	if (born_in_run)
		rig_start_on_self(0);
	assert_int_equal(pthread_create(&thread, &attr, spin_when_started, &top), 0);
	if (!born_in_run)
		rig_start_on_self(0);
	pthread_barrier_wait(&started);
	pthread_join(thread, NULL);
	rig_finish();
	each_entry(e) {
		if (e->pid == e->tgid || !(e->flags & OP_ENTRY_REGS))
			continue;
		assert_false(e->flags & OP_ENTRY_STACK_CUT);
		assert_true(regs_of(e)[OP_REG_SP] + e->stack_size > top);
		most = op_max(most, regs_of(e)[OP_REG_SP] + e->stack_size - top);
	}
	return most;
}

static void a_new_thread_is_copied_to_its_top(void **state)
{
	assert_in_range(overshoot_of_thread(true), 1, 512);
}

static void an_older_thread_is_copied_to_its_control_block(void **state)
{
	assert_in_range(overshoot_of_thread(false), 1, sizeof(thread_data) + PAGE);
}

static void the_main_thread_is_copied_to_its_arguments(void **state)
{
	extern void *__libc_stack_end;

	rig_start_on_self(0);
	spin_for_samples(20);
	rig_finish();
	each_entry(e)
		assert_in_range(regs_of(e)[OP_REG_SP] + e->stack_size - (uintptr_t)__libc_stack_end,
				0, 128);
}

static void the_copy_goes_on_after_absent_pages(void **state)
{
	const size_t page = op_page_size();
	uint8_t *room = alloca(5 * page), *frame = room + -(uintptr_t)room % page;
	int seen = 0;

	memset(room, 0xa5, 5 * page);
	assert_int_equal(madvise(frame + page, 2 * page, MADV_DONTNEED), 0);
	sysctl_set("stack_size", 8 * LARGEST_PAGE);
	sysctl_set("bufsize", 262144);
	rig_start_on_self(0);
	spin_for_samples(20);
	rig_finish();
	each_entry(e) {
		uint64_t sp = regs_of(e)[OP_REG_SP];
		const uint8_t *copy = stack_of(e) + ((uintptr_t)frame - sp);

		assert_true(e->flags & OP_ENTRY_ABSENT);
		for (size_t at = 0; at < 4 * page; at += PAGE) {
			size_t bit = ((uintptr_t)frame + at) / PAGE - sp / PAGE;

			assert_int_equal(page_map_of(e)[bit / 64] >> bit % 64 & 1,
					 at >= page && at < 3 * page);
		}
		assert_int_equal(copy[page - 1], 0xa5);
		assert_zero(copy + page, copy + 3 * page);
		assert_int_equal(copy[3 * page], 0xa5);
		seen++;
	}
	assert_true(seen >= 20);
}

static void limits_are_flagged(void **state)
{
	int in_kernel = 0;

	sysctl_set("stack_size", 100);
	sysctl_set("backtrace_depth", 2);
	set_counter(0, OP_CODE_SOFTWARE + PERF_COUNT_SW_CONTEXT_SWITCHES, 1);
	rig_start_on_self(0);
	usleep(20000);
	usleep(20000);
	rig_finish();
	each_entry(e) {
		assert_int_equal(e->stack_size, 100);
		assert_int_equal(e->n_kernel, 2);
		assert_true(e->flags & OP_ENTRY_STACK_CUT && e->flags & OP_ENTRY_KERNEL_CUT);
		in_kernel++;
	}
	assert_true(in_kernel >= 1);
}

static void counters_count_side_by_side(void **state)
{
	const size_t pages = 1000, page = op_page_size();
	char *memory = mmap(NULL, pages * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint64_t faults = 0, ticks = 0;

	madvise(memory, pages * page, MADV_NOHUGEPAGE);
	set_counter(2, OP_CODE_SOFTWARE + PERF_COUNT_SW_PAGE_FAULTS, 10);
	set_counter(5, OP_CODE_TIMER, 500000);
	sysctl_set("5/kernel", 0);
	pin_to(0);
	rig_start_on_self(0);
	for (size_t i = 0; i < pages; i++)
		memory[i * page] = 1;
	spin_for_samples(10);
	rig_finish();
	each_entry(e) {
		assert_int_equal(e->weight, e->counter == 2 ? 10 : 500000);
		assert_false(e->counter == 5 && e->flags & OP_ENTRY_KERNEL);
		faults += e->counter == 2 ? e->weight : 0;
		ticks += e->counter == 5;
	}
	assert_in_range(faults, pages * 9 / 10, pages * 11 / 10);
	assert_true(ticks > 0);
	munmap(memory, pages * page);
}

static void slowing_down_raises_the_weight(void **state)
{
	uint64_t first = 0, last = 0;

	pin_to(0);
	rig_start_on_self(OP_RUN_PAUSED);
	assert_int_equal(ioctl(rig.samples, OP_IOC_SLOW_DOWN, 8), 0);
	assert_int_equal(ioctl(rig.samples, OP_IOC_PAUSE, 0), 0);
	spin_for_samples(12);
	rig_finish();
	each_entry(e) {
		assert_int_equal(e->weight, 8 * 1003009);
		first = first ?: e->time;
		last = e->time;
	}
	assert_true(last - first >= (rig.n_entries - 2) * 8 * 1003009);
}

static int spin_in_inner_group(void)
{
	if (write_file(GROUP "/inner/cgroup.procs", "0"))
		return 1;
	spin_for_samples(20);
	return 0;
}

static void a_cgroup_takes_in_those_below_it(void **state)
{
	struct stat outer, inner;

	assert_false(mkdir(GROUP, 0755) || mkdir(GROUP "/inner", 0755));
	assert_int_equal(stat(GROUP, &outer), 0);
	assert_int_equal(stat(GROUP "/inner", &inner), 0);
	rig_start((struct op_run_request){ .cgroup = outer.st_ino });
	assert_int_equal(in_child(spin_in_inner_group), 0);
	rig_finish();
	assert_true(rig.n_entries >= 20);
	each_entry(e)
		assert_int_equal(e->cgroup, inner.st_ino);
	rmdir(GROUP "/inner");
	rmdir(GROUP);
}

static void another_cgroup_can_take_the_place_of_the_first(void **state)
{
	struct stat first, second;

	assert_false(mkdir(GROUP, 0755) || stat(GROUP, &first) || rmdir(GROUP));
	assert_false(mkdir(GROUP, 0755) || mkdir(GROUP "/inner", 0755) || stat(GROUP, &second));
	rig_start((struct op_run_request){ .cgroup = first.st_ino });
	assert_errno(ioctl(rig.samples, OP_IOC_SET_CGROUP, &(uint64_t){ 0 }), EINVAL);
	assert_errno(ioctl(rig.samples, OP_IOC_SET_CGROUP, NULL), EFAULT);
	assert_int_equal(ioctl(rig.samples, OP_IOC_SET_CGROUP, &(uint64_t){ second.st_ino }), 0);
	assert_int_equal(in_child(spin_in_inner_group), 0);
	rig_finish();
	assert_true(rig.n_entries >= 20);
	rmdir(GROUP "/inner");
	rmdir(GROUP);
}

static void sampling_can_wait_for_an_exec(void **state)
{
	int64_t before = sysctl_get("total_samples");

	rig_start_on_self(OP_RUN_ON_EXEC);
	for (uint64_t start = op_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	     op_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start < 30 * OP_NS_PER_MS;)
		;
	assert_int_equal(sysctl_get("total_samples"), before);
	assert_int_equal(system("true"), 0); /* NOLINT(cert-env33-c) */
	spin_for_samples(5);
}

static void *yield_often(void *n)
{
	for (uintptr_t i = 0; i < (uintptr_t)n; i++)
		sched_yield();
	return NULL;
}

static void switches_are_thinned_without_bias(void **state)
{
	uint64_t outs = 0, ins = 0, weight = 0, sleeps = 0, start = op_clock_ns(CLOCK_MONOTONIC);
	struct rusage before, after;
	pthread_t other;

	sysctl_set("timer_rate", 1);
	sysctl_set("stack_size", 64);
	/* Nothing is read until the end, and a slow machine thins hardly any switch away. */
	sysctl_set("bufsize", 262144);
	pin_to(1);
	rig_start_on_self(OP_RUN_SWITCHES);
	getrusage(RUSAGE_SELF, &before);
	pthread_create(&other, NULL, yield_often, (void *)10000);
	yield_often((void *)10000);
	pthread_join(other, NULL);
	/* Sleep at two call sites, since one may share its hash slot with a busy site. */
	usleep(50000);
	poll(NULL, 0, 50);
	getrusage(RUSAGE_SELF, &after);
	rig_finish();
	each_entry(e) {
		ins += e->type == OP_ENTRY_SWITCH_IN;
		if (e->type != OP_ENTRY_SWITCH_OUT)
			continue;
		assert_well_formed(e);
		assert_false(e->flags & OP_ENTRY_KERNEL_CUT);
		outs++;
		weight += e->flags & OP_ENTRY_RUNNABLE ? e->weight : 0;
		sleeps += !(e->flags & OP_ENTRY_RUNNABLE);
	}

	uint64_t real = (uint64_t)(after.ru_nivcsw - before.ru_nivcsw);

	assert_in_range(weight, real * 95 / 100, real * 105 / 100);
	assert_in_range(ins, outs - 1, outs);
	assert_in_range(outs, 1, 1000 + (op_clock_ns(CLOCK_MONOTONIC) - start) / 100000);
	assert_true(sleeps >= 1);
}

int test_samples(void)
{
	const struct CMUnitTest tests[] = {
		driver_test(a_full_buffer_counts_each_loss),
		driver_test(a_run_may_ask_for_smaller_buffers),
		driver_test(samples_are_in_order_and_name_their_task),
		driver_test(a_new_thread_is_copied_to_its_top),
		driver_test(an_older_thread_is_copied_to_its_control_block),
		driver_test(the_main_thread_is_copied_to_its_arguments),
		driver_test(the_copy_goes_on_after_absent_pages),
		driver_test(limits_are_flagged),
		driver_test(counters_count_side_by_side),
		driver_test(slowing_down_raises_the_weight),
		driver_test(a_cgroup_takes_in_those_below_it),
		driver_test(another_cgroup_can_take_the_place_of_the_first),
		driver_test(sampling_can_wait_for_an_exec),
		driver_test(switches_are_thinned_without_bias),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
