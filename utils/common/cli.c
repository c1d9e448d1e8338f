// SPDX-License-Identifier: GPL-2.0-or-later
#include "utils/common/cli.h"

#include <string.h>

#include "libop/base/clock.h"
#include "libop/base/text.h"

static bool progress_shown;

static void clear_progress(void)
{
	if (progress_shown)
		fputs("\r\033[K", stderr);
	progress_shown = false;
}

static void print_error(const char *level, const struct op_error *err)
{
	op_auto_buffer struct op_buffer line = { 0 };

	clear_progress();
	fputs(op_error_line(&line, level, err), stderr);
}

static void warn(void *data, const struct op_error *warning)
{
	print_error("warning: ", warning);
}

static void progress(void *data, const char *what, unsigned long long done,
		     unsigned long long total)
{
	static uint64_t next;
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);
	op_auto_buffer struct op_buffer line = { 0 };

	if (!next)
		next = isatty(STDERR_FILENO) ? now + OP_NS_PER_S : UINT64_MAX;
	if (!what)
		clear_progress();
	if (!what || now < next)
		return;
	next = now + 100 * OP_NS_PER_MS;
	op_put_printable(&line, what, NULL);
	if (total)
		op_put_format(&line, " %.0f%%", 100.0 * (double)done / (double)total);
	fprintf(stderr, "\r%s: %s\033[K", program_invocation_short_name, op_buffer_text(&line));
	progress_shown = true;
}

const struct op_notices op_cli_notices = { warn, progress, NULL };

int op_cli_status(struct op_error *err)
{
	clear_progress();
	if (!err)
		return EXIT_SUCCESS;
	print_error("", err);
	op_error_destroy(err);
	return EXIT_FAILURE;
}

bool op_cli_has_colour(FILE *out)
{
	return isatty(fileno(out)) && !*(getenv("NO_COLOR") ?: "") &&
	       strcmp(getenv("TERM") ?: "", "dumb") != 0;
}
