// SPDX-License-Identifier: GPL-2.0-or-later
/* Reading a process's generated code, through a process_vm_readv() that can fail or hang. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "libop/base/clock.h"
#include "libop/unwind/live_code.h"

enum {
	ADDRESS = 0x10000,
	HANGS = -1,
	FAILS = -2
};

static atomic_int answer; /* the value of every byte, or one of the above */
static sem_t released;
static struct op_images *images;
static struct op_image *image;
static struct op_live_code *live;

ssize_t process_vm_readv(pid_t pid, const struct iovec *to, unsigned long n_to,
			 const struct iovec *from, unsigned long n_from, unsigned long flags)
{
	int value = answer;

	if (value == HANGS)
		sem_wait(&released);
	if (value == FAILS || pid != getpid())
		return -1;
	memset(to->iov_base, value, to->iov_len);
	return (ssize_t)to->iov_len;
}

static int byte_at(uint64_t address, uint64_t time)
{
	uint8_t bytes[64];

	return op_live_code_read(live, image, time, address, bytes, sizeof(bytes)) ? bytes[0] :
										     FAILS;
}

static uint64_t now(void)
{
	return op_clock_ns(CLOCK_MONOTONIC);
}

/* On a busy machine any read may be given up, so this asks until the new value has come. */
static void await_byte(uint64_t address, int value)
{
	answer = value;
	for (int tries = 0; tries < 10000 && byte_at(address, now()) != value; tries++)
		usleep(1000);
	assert_int_equal(byte_at(address, 0), value);
}

static void a_page_serves_earlier_samples_and_outlives_its_process(void **state)
{
	uint64_t before = now();

	await_byte(ADDRESS, 1);
	answer = 2;
	assert_int_equal(byte_at(ADDRESS, before), 1);
	await_byte(ADDRESS, 2);
	answer = FAILS;
	assert_int_equal(byte_at(ADDRESS, now()), 2);
	assert_int_equal(byte_at(2 * ADDRESS, now()), FAILS);
}

static void a_read_that_hangs_is_given_up_and_its_late_answer_dropped(void **state)
{
	answer = HANGS;
	assert_int_equal(byte_at(ADDRESS, now()), FAILS);
	assert_int_equal(byte_at(2 * ADDRESS, now()), FAILS);
	answer = FAILS;
	sem_post(&released);
	await_byte(3 * ADDRESS, 3);
	assert_int_equal(byte_at(2 * ADDRESS, 0), FAILS);
}

static int set_up(void **state)
{
	live = op_live_code_create();
	return !live || sem_init(&released, 0, 0) || op_images_create(NULL, &images) ||
	       op_images_jit(images, getpid(), getpid(), &image);
}

static int tear_down(void **state)
{
	op_live_code_destroy(live);
	op_image_put(image);
	op_images_destroy(images);
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(
			a_page_serves_earlier_samples_and_outlives_its_process, set_up, tear_down),
		cmocka_unit_test_setup_teardown(
			a_read_that_hangs_is_given_up_and_its_late_answer_dropped, set_up,
			tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
