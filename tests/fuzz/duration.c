// SPDX-License-Identifier: GPL-2.0-or-later
/* A duration. What is read and written again must read the same, also as a time before now. */
#include <string.h>

#include "libop/base/units.h"
#include "libop/query/when.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint64_t now = 1767225600 * OP_NS_PER_S;
	op_auto_free char *text = strndup(size ? (const char *)data : "", size);
	op_auto_buffer struct op_buffer written = { 0 };
	uint64_t ms, again, time;
	bool is_time = !op_failed(op_parse_time(text, now, 0, &time));

	if (!op_parse_duration(text, 1000, &ms))
		return 0;
	op_put_quantity(&written, op_units_ms, ms);
	if (!op_parse_duration(written.data, 1000, &again) || again != ms)
		abort();
	if (is_time && time != (ms < now / OP_NS_PER_MS ? now - ms * OP_NS_PER_MS : 1))
		abort();
	return 0;
}
