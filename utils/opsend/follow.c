// SPDX-License-Identifier: GPL-2.0-or-later
#include "utils/opsend/follow.h"

#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <time.h>

#include "utils/common/cli.h"

#define FIRST_RETRY_MS 1000ULL
#define LONGEST_RETRY_MS 60000ULL

struct op_error *op_send_once(struct op_sender *sender, bool verbose)
{
	struct op_sent_totals totals;

	OP_TRY(op_sender_run(sender, &totals));
	op_progress(&op_cli_notices, NULL, 0, 0);
	if (verbose)
		fprintf(stderr, "opsend: sent %" PRIu64 " sample%s in %" PRIu64 " commit%s\n",
			totals.samples, totals.samples == 1 ? "" : "s", totals.commits,
			totals.commits == 1 ? "" : "s");
	return NULL;
}

/* Hosts that started together, or that one outage stopped, must not all come back together. */
static void sleep_between(uint64_t least_ms, uint64_t most_ms)
{
	uint64_t ms = least_ms + arc4random_uniform((uint32_t)op_min(most_ms - least_ms + 1,
								     (uint64_t)UINT32_MAX));

	nanosleep(&(struct timespec){ .tv_sec = (time_t)(ms / 1000),
				      .tv_nsec = (long)(ms % 1000 * OP_NS_PER_MS) },
		  NULL);
}

/* It is safe to end at any moment. */
static void end_now(int signal)
{
	_exit(EXIT_SUCCESS);
}

static bool time_may_cure(const struct op_error *err)
{
	return err->code == EHOSTDOWN || err->code == ESTALE || err->code == EBADMSG ||
	       err->code == ENODATA;
}

struct op_error *op_follow(struct op_sender *sender, uint64_t interval_ms, bool verbose)
{
	uint64_t retry_ms = 0;
	int failure = 0; /* the code of the error that was last logged, until a pass succeeds */

	signal(SIGTERM, end_now);
	signal(SIGINT, end_now);
	for (bool first = true;; first = false) {
		struct op_error *err = op_send_once(sender, verbose);

		malloc_trim(0);
		if (!err) {
			if (failure)
				fputs("opsend: sending again\n", stderr);
			else if (first && isatty(STDERR_FILENO))
				fputs("opsend: sent; following the session until interrupted\n",
				      stderr);
			failure = 0;
			sleep_between(interval_ms - interval_ms / 5, interval_ms);
			continue;
		}
		if (first && !time_may_cure(err))
			return err;
		retry_ms = failure ? op_min(2 * retry_ms, LONGEST_RETRY_MS) :
				     op_min(interval_ms, FIRST_RETRY_MS);
		/* Waiting for the daemon's first commit is no load on the server. */
		if (err->code == ENODATA)
			retry_ms = op_min(retry_ms, interval_ms);

		const struct op_notices *log = err->code == failure ? NULL : &op_cli_notices;

		failure = err->code;
		op_warn(log, op_error_wrap(err, "will keep trying"));
		sleep_between(retry_ms / 2, retry_ms);
	}
}
