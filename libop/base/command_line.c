// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/base/command_line.h"

#include "libop/base/text.h"

const char *op_error_line(struct op_buffer *line, const char *level, const struct op_error *err)
{
	op_put_format(line, "%s: %s", program_invocation_short_name, level);
	op_put_printable(line, err->message, NULL);
	if (err->cure)
		op_put_between(line, "; ", err->cure, "");
	op_put_text(line, "\n");
	return line->failed ? "out of memory\n" : op_buffer_text(line);
}

struct op_error *op_cli_bad_option(poptContext popt, int result)
{
	op_auto_free char *cure = op_format("see '%s --help'", program_invocation_short_name);

	return op_error_new(EINVAL, cure, "%s: %s", poptBadOption(popt, POPT_BADOPTION_NOALIAS),
			    poptStrerror(result));
}
