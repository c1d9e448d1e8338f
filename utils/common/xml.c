// SPDX-License-Identifier: GPL-2.0-or-later
#include "utils/common/xml.h"

#include <string.h>

#include "libop/base/text.h"

void op_put_xml_text(struct op_buffer *b, const char *text)
{
	static const char special[] = "&<>\"";
	static const char *const entities[] = { "&amp;", "&lt;", "&gt;", "&quot;" };
	op_auto_buffer struct op_buffer plain = { 0 };

	op_put_printable(&plain, text, NULL);
	b->failed |= plain.failed;
	for (text = op_buffer_text(&plain); *text; text++) {
		size_t span = strcspn(text, special);

		op_put_bytes(b, text, span);
		text += span;
		if (!*text)
			break;
		op_put_text(b, entities[strchr(special, *text) - special]);
	}
}

void op_put_attribute(struct op_buffer *b, const char *name, const char *value)
{
	op_put_format(b, " %s=\"", name);
	op_put_xml_text(b, value);
	op_put_text(b, "\"");
}
