// SPDX-License-Identifier: GPL-2.0-or-later
#include "utils/common/xml.h"

#include <string.h>

#include "libop/base/text.h"

void op_put_attribute(struct op_buffer *b, const char *name, const char *value)
{
	static const char special[] = "&<>\"";
	static const char *const entities[] = { "&amp;", "&lt;", "&gt;", "&quot;" };
	op_auto_buffer struct op_buffer plain = { 0 };

	op_put_printable(&plain, value, NULL);
	b->failed |= plain.failed;
	op_put_format(b, " %s=\"", name);
	for (const char *text = op_buffer_text(&plain); *text; text++) {
		size_t span = strcspn(text, special);

		op_put_bytes(b, text, span);
		text += span;
		if (!*text)
			break;
		op_put_text(b, entities[strchr(special, *text) - special]);
	}
	op_put_text(b, "\"");
}
