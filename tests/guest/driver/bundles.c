// SPDX-License-Identifier: GPL-2.0-or-later
/* Tests of probe bundles that are handed to the driver directly. */
#include <fcntl.h>
#include <stddef.h>
#include <string.h>
#include <sys/ioctl.h>

#include "libop/base/file.h"
#include "tests/guest/driver/rig.h"

#ifdef __aarch64__
#define PROBED "__arm64_sys_getppid"
#else
#define PROBED "__x64_sys_getppid"
#endif
#define STRINGS "*\0" PROBED "\0nowhere\0/nowhere"

enum {
	GETPPID = 2,
	NOWHERE = GETPPID + sizeof(PROBED),
	NO_FILE = NOWHERE + sizeof("nowhere")
};

static const struct test_bundle {
	struct op_bundle_head head;
	struct op_bundle_kernel_probe kernel[2];
	char strings[(sizeof(STRINGS) + 4) / 4 * 4];
} good = {
	.head = { .size = sizeof(good),
		  .version = OP_BUNDLE_VERSION,
		  .mode = OP_BUNDLE_TIME,
		  .n_kernel = 2,
		  .strings_size = sizeof(good.strings) },
	.kernel = { { GETPPID, 0, 0, 7 }, { GETPPID, 0, OP_POINT_EXIT, 8 } },
	.strings = STRINGS,
};

static bool any_probe(void)
{
	op_auto_buffer struct op_buffer list = { 0 };

	assert_null(op_read_file(AT_FDCWD, "/sys/kernel/debug/kprobes/list", 1 << 20, &list));
	/* The list is never empty, since the driver has kprobes of its own. */
	return strstr(op_buffer_text(&list), "getppid");
}

static void assert_refused(const void *bundle, uint32_t size, int code, uint32_t part,
			   uint32_t index)
{
	struct op_probe_request request = { .bundle = (uintptr_t)bundle, .size = size };

	assert_errno(ioctl(rig.samples, OP_IOC_PROBES, &request), code);
	assert_int_equal(request.fault.part, part);
	assert_int_equal(request.fault.index, index);
	assert_false(any_probe());
}

static void a_bad_bundle_is_blamed_and_leaves_nothing(void **state)
{
#define AT(member) offsetof(struct test_bundle, member)
	static const struct {
		size_t at;
		uint32_t value;
		int code;
		uint32_t part, index;
	} faults[] = {
		{ AT(head.version), 99, EPROTO, OP_PART_HEAD, 0 },
		{ AT(head.size), 8, EINVAL, OP_PART_HEAD, 0 },
		{ AT(head.n_kernel), 3, EINVAL, OP_PART_HEAD, 0 },
		{ AT(head.n_offsets), UINT32_MAX, E2BIG, OP_PART_HEAD, 0 },
		{ AT(head.application), 1000, EINVAL, OP_PART_APPLICATION, 0 },
		{ AT(head.application), NO_FILE, ENOENT, OP_PART_APPLICATION, 0 },
		{ AT(head.mode), OP_BUNDLE_COUNT, EINVAL, OP_PART_KERNEL, 1 },
		{ AT(kernel[1].function), 1000, EINVAL, OP_PART_KERNEL, 1 },
		{ AT(kernel[1].function), NOWHERE, ENOENT, OP_PART_KERNEL, 1 },
		{ AT(kernel[0].flags), 1 << 20, EINVAL, OP_PART_KERNEL, 0 },
	};

	rig_start_on_self(0);
	for (size_t i = 0; i < OP_ARRAY_SIZE(faults); i++) {
		struct test_bundle bad = good;

		memcpy((char *)&bad + faults[i].at, &faults[i].value, sizeof(uint32_t));
		assert_refused(&bad, sizeof(bad), faults[i].code, faults[i].part, faults[i].index);
	}
	for (uint32_t size = 0; size < sizeof(good); size++)
		assert_refused(&good, size, EINVAL, OP_PART_HEAD, 0);
	assert_refused(&good, OP_BUNDLE_MAX_SIZE + 1, E2BIG, OP_PART_HEAD, 0);
	assert_refused(NULL, sizeof(good), EFAULT, OP_PART_HEAD, 0);
}

static void a_missing_library_takes_the_kernels_probes_with_it(void **state)
{
	struct {
		struct op_bundle_head head;
		struct op_bundle_kernel_probe kernel;
		struct op_bundle_library library;
		struct op_bundle_offset offset;
		char strings[sizeof(good.strings)];
	} bad = { good.head, good.kernel[0], { NOWHERE, NO_FILE, 1, 0 }, { 4096, 0, 9 }, STRINGS };

	bad.head.size = sizeof(bad);
	bad.head.n_kernel = bad.head.n_libraries = bad.head.n_offsets = 1;
	rig_start_on_self(0);
	assert_refused(&bad, sizeof(bad), ENOENT, OP_PART_LIBRARY, 0);
}

static int call_thrice(void)
{
	return !(getppid() && getppid() && getppid());
}

static void a_good_bundle_fires_until_the_run_ends(void **state)
{
	struct op_probe_request request = { .bundle = (uintptr_t)&good, .size = sizeof(good) };
	uint32_t sum = 0;

	rig_start_on_self(0);
	assert_int_equal(ioctl(rig.samples, OP_IOC_PROBES, &request), 0);
	assert_true(any_probe());
	assert_errno(ioctl(rig.samples, OP_IOC_PROBES, &request), EBUSY);
	assert_int_equal(in_child(call_thrice), 0);
	rig_finish();
	each_entry(entry)
		sum += entry->type == OP_ENTRY_PROBE ? entry->probe : 0;
	assert_int_equal(sum, 3 * (7 + 8));
	assert_false(any_probe());
}

int test_bundles(void)
{
	const struct CMUnitTest tests[] = {
		driver_test(a_bad_bundle_is_blamed_and_leaves_nothing),
		driver_test(a_missing_library_takes_the_kernels_probes_with_it),
		driver_test(a_good_bundle_fires_until_the_run_ends),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
