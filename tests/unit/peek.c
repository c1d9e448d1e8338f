// SPDX-License-Identifier: GPL-2.0-or-later
/* Which jobs a peeker gives up. */
#include <semaphore.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "libop/base/clock.h"
#include "libop/base/peek.h"

static sem_t released;
static _Atomic bool may_end;

static void outlast_the_wait(void *data)
{
	uint64_t end = op_clock_ns(CLOCK_MONOTONIC) + 2 * OP_PEEK_WAIT_NS;

	while (op_clock_ns(CLOCK_MONOTONIC) < end)
		;
	*(int *)data = 1;
}

static void spin(void *data)
{
	while (!may_end)
		;
}

static void block(void *data)
{
	sem_wait(&released);
}

static void a_job_that_only_needs_more_cpu_time_is_waited_for(void **state)
{
	struct op_peeker *peeker = op_peeker_create(sizeof(int));

	assert_true(op_peeker_run(peeker, outlast_the_wait));
	assert_int_equal(*(int *)op_peeker_data(peeker), 1);
	op_peeker_destroy(peeker, NULL);
}

static void a_job_that_blocks_or_never_ends_is_given_up(void **state)
{
	struct op_peeker *blocked = op_peeker_create(1), *busy = op_peeker_create(1);

	sem_init(&released, 0, 0);
	assert_false(op_peeker_run(blocked, block));
	assert_false(op_peeker_run(busy, spin));
	assert_null(op_peeker_data(blocked));
	assert_null(op_peeker_data(busy));
	sem_post(&released);
	may_end = true;
	while (!op_peeker_data(blocked) || !op_peeker_data(busy))
		usleep(1000);
	op_peeker_destroy(blocked, NULL);
	op_peeker_destroy(busy, NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_job_that_only_needs_more_cpu_time_is_waited_for),
		cmocka_unit_test(a_job_that_blocks_or_never_ends_is_given_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
