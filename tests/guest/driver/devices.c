// SPDX-License-Identifier: GPL-2.0-or-later
/* Tests of the driver's three devices: opening, reading, mapping and ioctls. */
#include <linux/perf_event.h>
#include <poll.h>
#include <signal.h>
#include <sys/capability.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/time.h>

#include "libop/base/file.h"
#include "tests/guest/driver/rig.h"

static const char *const nodes[] = { SAMPLE_NODE, HASH_MAP_NODE, NOTE_NODE };
static uint64_t block[1 << 15];
static struct op_read_head *const head = (void *)block;

static void nodes_appear(void **state)
{
	op_auto_buffer struct op_buffer devices = { 0 };
	struct stat st;
	char line[32];

	for (unsigned int i = 0; i < OP_MINOR_COUNT; i++) {
		assert_int_equal(stat(nodes[i], &st), 0);
		assert_int_equal(st.st_mode, S_IFCHR | 0600);
		assert_int_equal(minor(st.st_rdev), i);
	}
	assert_null(op_read_file(AT_FDCWD, "/proc/devices", 1 << 16, &devices));
	snprintf(line, sizeof(line), "%u oprof\n", major(st.st_rdev));
	assert_non_null(strstr(devices.data, line));
	assert_int_equal(mknod("/dev/fourth", S_IFCHR | 0600, makedev(major(st.st_rdev), 3)), 0);
	assert_errno(open("/dev/fourth", O_RDONLY), EINVAL);
	unlink("/dev/fourth");
}

static void samples_need_the_hash_map(void **state)
{
	assert_errno(open(SAMPLE_NODE, O_RDONLY), EINVAL);
	rig.notes = open(NOTE_NODE, O_RDONLY);
	assert_int_equal(read(rig.notes, block, sizeof(block)), 0);
	assert_errno(open(SAMPLE_NODE, O_RDONLY), EINVAL);
	assert_int_equal(sysctl_get("state"), OP_STOPPED);
}

static void one_opener_each_and_no_unloading(void **state)
{
	rig_start_on_self(0);
	for (int i = 0; i < OP_MINOR_COUNT; i++)
		assert_errno(open(nodes[i], O_RDONLY), EBUSY);
	assert_errno(syscall(SYS_delete_module, "oprofile", O_NONBLOCK), EWOULDBLOCK);
	assert_int_equal(sysctl_get("state"), OP_RUNNING);
}

static void devices_close_in_any_order(void **state)
{
	rig_start_on_self(0);
	munmap((void *)op_take(rig.map), sizeof(*rig.map));
	op_closep(&rig.hash_map);
	assert_int_equal(system("true"), 0); /* NOLINT(cert-env33-c) */
	assert_true(read(rig.notes, block, sizeof(block)) > 0);
	op_closep(&rig.samples);
	assert_int_equal(read(rig.notes, block, sizeof(block)), 0);
}

static void set_capability(cap_value_t which, cap_flag_value_t value)
{
	cap_t set = cap_get_proc();

	cap_set_flag(set, CAP_EFFECTIVE, 1, &which, value);
	assert_int_equal(cap_set_proc(set), 0);
	cap_free(set);
}

static void both_capabilities_are_needed(void **state)
{
	static const cap_value_t needed[] = { CAP_SYS_PTRACE, CAP_PERFMON };

	for (size_t c = 0; c < OP_ARRAY_SIZE(needed); c++) {
		set_capability(needed[c], CAP_CLEAR);
		for (int i = 0; i < OP_MINOR_COUNT; i++)
			assert_errno(open(nodes[i], O_RDONLY), EPERM);
		set_capability(needed[c], CAP_SET);
	}
	rig_start_on_self(0);
	set_capability(CAP_SYS_PTRACE, CAP_CLEAR);
	assert_errno(read(rig.samples, block, sizeof(block)), EPERM);
	assert_errno(read(rig.notes, block, sizeof(block)), EPERM);
	assert_errno(ioctl(rig.samples, OP_IOC_RECIPE, NULL), EPERM);
	set_capability(CAP_SYS_PTRACE, CAP_SET);
}

static void bad_counters_start_nothing(void **state)
{
	rig_open();
	set_counter(3, OP_CODE_TIMER, 0);
	assert_errno(open(SAMPLE_NODE, O_RDONLY), EINVAL);
	set_counter(3, OP_CODE_TIMER, 9999);
	assert_errno(open(SAMPLE_NODE, O_RDONLY), EINVAL);
#ifdef __aarch64__
	set_counter(3, 0x11, 100000);
	sysctl_set("3/unit_mask", 1);
	assert_errno(open(SAMPLE_NODE, O_RDONLY), EINVAL);
	sysctl_set("3/unit_mask", 0);
#else
	set_counter(3, OP_CODE_RAW_MAX + 1, 100000);
	assert_errno(open(SAMPLE_NODE, O_RDONLY), EINVAL);
	set_counter(3, 0x3c, 100000); /* this guest has no PMU */
	assert_errno(open(SAMPLE_NODE, O_RDONLY), EOPNOTSUPP);
#endif
	set_counter(3, OP_CODE_HARDWARE + PERF_COUNT_HW_BRANCH_MISSES,
		    100000); /* no guest has it */
	assert_errno(open(SAMPLE_NODE, O_RDONLY), EOPNOTSUPP);
	set_counter(3, OP_CODE_TIMER, 1000000);
	sysctl_set("3/kernel", 0);
	sysctl_set("3/user", 0);
	assert_errno(open(SAMPLE_NODE, O_RDONLY), EINVAL);
	assert_int_equal(sysctl_get("state"), OP_STOPPED);
	sysctl_set("3/user", 1);
	rig_start_on_self(0);
}

static void mappings_are_read_only_and_bounded(void **state)
{
	const size_t page = (size_t)getpagesize(), size = 65536 * OP_SLOT_SIZE;
	const off_t first = OP_BUFFER_OFFSET(0);
	op_auto_close int writable = open(HASH_MAP_NODE, O_RDWR);

	assert_errno(mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, writable, 0), EINVAL);
	assert_errno(mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_PRIVATE, writable, 0), EINVAL);
	assert_errno(mmap(NULL, page, PROT_READ, MAP_SHARED, writable, page), EINVAL);
	assert_errno(mmap(NULL, sizeof(*rig.map) + 1, PROT_READ, MAP_SHARED, writable, 0), EINVAL);

	void *map = mmap(NULL, page, PROT_READ, MAP_SHARED, writable, 0);

	assert_errno(mprotect(map, page, PROT_READ | PROT_WRITE), EACCES);
	munmap(map, page);
	op_closep(&writable);

	rig_start_on_self(0);
	assert_errno(mmap(NULL, page, PROT_READ, MAP_SHARED, rig.notes, 0), EINVAL);
	assert_errno(mmap(NULL, page, PROT_READ, MAP_SHARED, rig.samples, 0), EINVAL);
	assert_errno(mmap(NULL, page, PROT_READ, MAP_SHARED, rig.samples, first + page), EINVAL);
	assert_errno(mmap(NULL, page, PROT_WRITE, MAP_SHARED, rig.samples, first), EINVAL);
	assert_errno(mmap(NULL, 2 * size + 1, PROT_READ, MAP_SHARED, rig.samples, first), EINVAL);
	assert_errno(mmap(NULL, page, PROT_READ, MAP_SHARED, rig.samples, OP_BUFFER_OFFSET(9999)),
		     EINVAL);
	map = mmap(NULL, 2 * size, PROT_READ, MAP_SHARED, rig.samples, first);
	assert_errno(mprotect(map, page, PROT_READ | PROT_WRITE), EACCES);
	munmap(map, 2 * size);
}

static void failed_reads_consume_nothing(void **state)
{
	int64_t before = sysctl_get("total_samples"), notes_before = sysctl_get("total_notes");
	char *edge = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	rig_start_on_self(0);
	assert_int_equal(system("true"), 0); /* NOLINT(cert-env33-c) */
	spin_for_samples(20);
	sysctl_set("dump_stop", 1);
	assert_errno(read(rig.samples, block, sizeof(*head)), EINVAL);
	assert_errno(read(rig.samples, edge, 1 << 20), EFAULT);
	assert_errno(read(rig.notes, block, sizeof(struct op_note) - 1), EINVAL);
	assert_errno(read(rig.notes, edge, 4096), EFAULT);
	assert_errno(read(rig.hash_map, block, sizeof(block)), EINVAL);
	assert_errno(write(rig.samples, block, 64), EINVAL);
	assert_errno(pread(rig.samples, block, sizeof(block), 64), ESPIPE);
	rig_read();
	assert_int_equal(rig.n_entries, sysctl_get("total_samples") - before);
	assert_int_equal(read(rig.notes, block, sizeof(block)) / sizeof(struct op_note),
			 sysctl_get("total_notes") - notes_before);
	munmap(edge, 4096);
}

static void a_read_takes_as_many_records_as_fit(void **state)
{
	sysctl_set("backtrace_depth", 0);
	pin_to(1);
	rig_start_on_self(0);
	spin_for_samples(5);
	sysctl_set("dump_stop", 1);
	for (size_t n = 1; n <= 2; n++) {
		size_t size = sizeof(*head) + n * OP_SLOT_SIZE;

		assert_int_equal(read(rig.samples, block, size + OP_SLOT_SIZE - 1), size);
		assert_int_equal(head->count, n);
		assert_int_equal(head->cpu, 1);
		assert_int_equal(head->state, OP_STOPPING);
	}
	rig_read();
	assert_int_equal(read(rig.samples, block, sizeof(block)), sizeof(*head));
	assert_int_equal(head->state, OP_STOPPING);
	assert_errno(sysctl_put("dump", "1"), EINVAL);
}

static bool is_readable(int wait_ms)
{
	return poll(&(struct pollfd){ .fd = rig.samples, .events = POLLIN }, 1, wait_ms) == 1;
}

static void ignore(int signal)
{
}

static void the_reader_sleeps_until_a_dump(void **state)
{
	struct itimerval every = { .it_interval.tv_usec = 20000, .it_value.tv_usec = 20000 };

	rig_start_on_self(OP_RUN_PAUSED);
	assert_false(is_readable(20));
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = ignore }, NULL);
	setitimer(ITIMER_REAL, &every, NULL);
	assert_errno(read(rig.samples, block, sizeof(block)), EINTR);
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);

	sysctl_set("dump", 1);
	assert_int_equal(sysctl_get("dump"), 1);
	assert_true(is_readable(60000));
	assert_int_equal(read(rig.samples, block, sizeof(block)), sizeof(*head));
	assert_int_equal(head->state, OP_RUNNING);
	assert_int_equal(sysctl_get("dump"), 0);
	assert_false(is_readable(0));
}

static void the_watermark_wakes_the_reader(void **state)
{
	sysctl_set("backtrace_depth", 0);
	sysctl_set("watermark", 65536 - 100);
	pin_to(0);
	rig_start_on_self(0);
	spin_for_samples(5);
	assert_false(is_readable(0));
	spin_for_samples(100);
	assert_true(is_readable(0));
	assert_true(read(rig.samples, block, sizeof(block)) > 0);
	assert_true(head->count >= 100);
}

static void bad_ioctls_change_nothing(void **state)
{
	struct op_run_request request = { .version = OP_DRIVER_VERSION + 1 };
	struct op_buffer_status buffer = { .tail = 1ULL << 40 };
	struct op_driver_status status = { .buffers = (uintptr_t)&buffer, .n_buffers = 1 };

	rig_open();
	assert_errno(ioctl(rig.hash_map, OP_IOC_PREPARE, &request), EPROTO);
	assert_errno(ioctl(rig.hash_map, OP_IOC_PREPARE, NULL), EFAULT);
	request = (struct op_run_request){ .version = OP_DRIVER_VERSION, .flags = 1U << 31 };
	assert_errno(ioctl(rig.hash_map, OP_IOC_PREPARE, &request), EINVAL);
	request = (struct op_run_request){ .version = OP_DRIVER_VERSION, .pid = INT32_MAX };
	assert_int_equal(ioctl(rig.hash_map, OP_IOC_PREPARE, &request), 0);
	assert_errno(open(SAMPLE_NODE, O_RDONLY), ESRCH);

	rig_start_on_self(0);
	assert_errno(ioctl(rig.hash_map, OP_IOC_PREPARE, &request), EBUSY);
	assert_errno(ioctl(rig.notes, OP_IOC_STATUS, &status), ENOTTY);
	assert_errno(ioctl(rig.samples, OP_IOC_PREPARE, &request), ENOTTY);
	assert_errno(ioctl(rig.samples, OP_IOC_PAUSE, 2), EINVAL);
	assert_errno(ioctl(rig.samples, OP_IOC_FOLLOW, 0UL), ESRCH);
	assert_errno(ioctl(rig.samples, OP_IOC_FOLLOW, 1UL << 32 | 1), ESRCH);
	assert_int_equal(ioctl(rig.samples, OP_IOC_FOLLOW, (unsigned long)getpid()), 0);
	assert_int_equal(ioctl(rig.samples, OP_IOC_FOLLOW, (unsigned long)getppid()), 1);
	assert_int_equal(ioctl(rig.samples, OP_IOC_FOLLOW, (unsigned long)getppid()), 0);
	assert_errno(ioctl(rig.samples, OP_IOC_SLOW_DOWN, 0), EINVAL);
	assert_errno(ioctl(rig.samples, OP_IOC_SLOW_DOWN, OP_SLOW_DOWN_MAX + 1), EINVAL);
	assert_errno(ioctl(rig.samples, OP_IOC_CONSUME, &status), EINVAL);
	assert_int_equal(ioctl(rig.samples, OP_IOC_STATUS, &status), 0);
	assert_int_equal(buffer.tail, 0);
	status.buffers = 0;
	assert_errno(ioctl(rig.samples, OP_IOC_STATUS, &status), EFAULT);
	status.n_buffers = UINT32_MAX;
	assert_errno(ioctl(rig.samples, OP_IOC_STATUS, &status), EINVAL);
}

static int start_and_die(void)
{
	if (open(HASH_MAP_NODE, O_RDONLY) < 0 || open(SAMPLE_NODE, O_RDONLY) < 0)
		return 1;
	return raise(SIGKILL);
}

static void a_recipe_needs_a_run_that_asked_and_a_whole_request(void **state)
{
	static const struct op_recipe recipe;
	const struct op_recipe_request good = { .recipe = (uintptr_t)&recipe, .tgid = 1 };
	const struct op_recipe_request bad[] = { { .tgid = 0 },
						 { .tgid = UINT32_MAX },
						 { .tgid = 1, .reserved = 1 } };
	const struct op_recipe_request unmapped = { .recipe = 8, .tgid = 1 };
	struct op_driver_status plain = { 0 }, status = { 0 };

	rig_start_on_self(0);
	assert_errno(ioctl(rig.samples, OP_IOC_RECIPE, &good), EINVAL);
	assert_int_equal(ioctl(rig.samples, OP_IOC_STATUS, &plain), 0);
	op_closep(&rig.samples);
	rig_start_on_self(OP_RUN_RECIPES);
	assert_int_equal(ioctl(rig.samples, OP_IOC_STATUS, &status), 0);
	assert_int_equal(status.largest - plain.largest, OP_RECIPE_WORDS_MAX * sizeof(uint64_t));
	for (size_t i = 0; i < OP_ARRAY_SIZE(bad); i++)
		assert_errno(ioctl(rig.samples, OP_IOC_RECIPE, &bad[i]), EINVAL);
	assert_errno(ioctl(rig.samples, OP_IOC_RECIPE, NULL), EFAULT);
	assert_errno(ioctl(rig.samples, OP_IOC_RECIPE, &unmapped), EFAULT);
	assert_int_equal(ioctl(rig.samples, OP_IOC_RECIPE, &good), 0);
	assert_errno(ioctl(rig.samples, OP_IOC_AWAIT, OP_AWAIT_ALL + 1UL), EINVAL);
}

static void a_killed_reader_ends_the_run(void **state)
{
	assert_int_equal(in_child(start_and_die), 128 + SIGKILL);
	assert_int_equal(sysctl_get("state"), OP_STOPPED);

	int64_t taken = sysctl_get("total_samples");

	usleep(20000);
	assert_int_equal(sysctl_get("total_samples"), taken);
	rig_start_on_self(0);
}

int test_devices(void)
{
	const struct CMUnitTest tests[] = {
		driver_test(nodes_appear),
		driver_test(samples_need_the_hash_map),
		driver_test(one_opener_each_and_no_unloading),
		driver_test(devices_close_in_any_order),
		driver_test(both_capabilities_are_needed),
		driver_test(bad_counters_start_nothing),
		driver_test(mappings_are_read_only_and_bounded),
		driver_test(failed_reads_consume_nothing),
		driver_test(a_read_takes_as_many_records_as_fit),
		driver_test(the_reader_sleeps_until_a_dump),
		driver_test(the_watermark_wakes_the_reader),
		driver_test(bad_ioctls_change_nothing),
		driver_test(a_recipe_needs_a_run_that_asked_and_a_whole_request),
		driver_test(a_killed_reader_ends_the_run),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
