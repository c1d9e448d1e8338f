// SPDX-License-Identifier: GPL-2.0-or-later
/* Probe specifications. Making the path absolute must not change which function is meant. */
#include <string.h>

#include "libop/base/cleanup.h"
#include "libop/probe/spec.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_cleanup(op_probe_spec_deinit) struct op_probe_spec given = { 0 }, again = { 0 };
	op_auto_free char *text = size ? strndup((const char *)data, size) : NULL, *absolute = NULL;

	if (!text || op_failed(op_probe_spec_parse(text, &given)))
		return 0;
	if (op_failed(op_probe_spec_absolute(text, &absolute) ?:
			      op_probe_spec_parse(absolute, &again)))
		abort();
	if (again.place != given.place || again.offset != given.offset ||
	    strcmp(again.function ?: "", given.function ?: "") != 0)
		abort();
	if (again.place == OP_PROBE_IN_PATH ? *again.where != '/' :
					      strcmp(again.where, given.where) != 0)
		abort();
	return 0;
}
