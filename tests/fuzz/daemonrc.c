// SPDX-License-Identifier: GPL-2.0-or-later
/* The settings file. What is read and written again must read the same. */
#include "libop/settings/daemonrc.h"

#include <string.h>

#include "libop/base/cleanup.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool rewrite(const void *text, size_t size, struct op_buffer *to)
{
	op_cleanup(op_settings_deinit) struct op_settings settings;
	struct op_rc_lines lines = { 0 };

	op_settings_init(&settings);
	return !op_failed(op_daemonrc_parse("daemonrc", text, size, &settings, &lines, NULL) ?:
				  op_daemonrc_format(&settings, to));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_auto_buffer struct op_buffer once = { 0 }, twice = { 0 };

	if (rewrite(data, size, &once) &&
	    (!rewrite(once.data, once.size, &twice) || strcmp(once.data, twice.data) != 0))
		abort();
	return 0;
}
