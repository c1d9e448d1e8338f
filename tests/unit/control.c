// SPDX-License-Identifier: GPL-2.0-or-later
/* Replies on the control socket, when the daemon hangs up. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "libop/control/packet.h"
#include "libop/control/protocol.h"

/* The daemon closes the connection with the request unread, before the client starts to read. */
static struct op_error *hang_up_after(const char *refusal)
{
	int ends[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);

	op_auto_close int client = ends[0], server = ends[1];

	assert_null(op_request_send(client, OP_REQUEST_DUMP));
	if (refusal)
		assert_true(op_reply_send(server, OP_REPLY_ERROR, refusal, "the cure"));
	op_closep(&server);
	return op_reply_await(client, NULL, NULL);
}

static void a_refusal_is_read_although_the_request_never_was(void **state)
{
	struct op_error *err = hang_up_after("not yours");

	assert_non_null(err);
	assert_string_equal(err->message, "not yours");
	assert_string_equal(err->cure, "the cure");
	op_error_destroy(err);
}

static void without_a_reply_the_daemon_counts_as_gone(void **state)
{
	struct op_error *err = hang_up_after(NULL);

	assert_non_null(err);
	assert_int_equal(err->code, ESRCH);
	op_error_destroy(err);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_refusal_is_read_although_the_request_never_was),
		cmocka_unit_test(without_a_reply_the_daemon_counts_as_gone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
