// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/profile/host_labels.h"

#include <fnmatch.h>
#include <string.h>

#include "libop/base/text.h"

void op_put_host_label(struct op_buffer *labels, const char *key, const char *value)
{
	op_put_printable(labels, key, "=");
	op_put_between(labels, "=", value, "\n");
}

bool op_host_label(const char *labels, const char *key, size_t size, struct op_buffer *value)
{
	op_auto_free char *raw = strndup(key, size);
	op_auto_buffer struct op_buffer start = { 0 };

	op_buffer_cut(value, 0);
	op_put_between(&start, "", raw ?: "", "=");
	for (const char *line = labels, *end; line && (end = strchr(line, '\n')); line = end + 1) {
		if (op_starts_with(line, op_buffer_text(&start))) {
			op_put_bytes(value, line + start.size, (size_t)(end - line) - start.size);
			return true;
		}
	}
	return false;
}

/* A value matches as it was given, and also as reports print it. */
bool op_host_label_matches(const char *labels, const char *pattern)
{
	op_auto_buffer struct op_buffer value = { 0 }, printable = { 0 };
	size_t size = strcspn(pattern, "=");
	bool found = op_host_label(labels, pattern, size, &value);

	if (!found || !pattern[size])
		return found;
	op_put_printable(&printable, pattern + size + 1, NULL);
	return !strcmp(op_buffer_text(&printable), op_buffer_text(&value)) ||
	       !strcmp(pattern + size + 1, op_buffer_text(&value)) ||
	       !fnmatch(op_buffer_text(&printable), op_buffer_text(&value), FNM_NOESCAPE);
}
