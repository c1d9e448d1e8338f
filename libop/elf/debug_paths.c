// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/elf/debug_paths.h"

#include <stdarg.h>

#include "libop/base/text.h"

bool op_read_debug_link(const struct op_elf *elf, struct op_debug_link *link)
{
	const struct op_elf_section *section = op_elf_section(elf, ".gnu_debuglink");
	op_auto_free void *bytes = section ? op_elf_load(elf, section->span, sizeof(*link)) : NULL;

	if (!bytes)
		return false;

	struct op_reader r = op_reader_of(bytes, section->span.size);
	const char *name = op_read_string(&r);

	r.big_endian = elf->big_endian;
	op_read_bytes(&r, -r.off & 3);
	link->crc = op_read_u32(&r);
	snprintf(link->name, sizeof(link->name), "%s", op_basename(name));
	return !r.failed && *link->name;
}

void op_warn_of_file(const struct op_notices *notices, const char *what, const char *path,
		     struct op_error *why)
{
	op_auto_buffer struct op_buffer shown = { 0 };

	op_put_printable(&shown, path ?: "", NULL);
	op_warn(notices, op_error_wrap(why, "%s %s", what, op_buffer_text(&shown)));
}

bool op_try_path(op_path_fn try, void *data, const char *fmt, ...)
{
	char path[PATH_MAX];
	va_list args;

	va_start(args, fmt);

	int length = vsnprintf(path, sizeof(path), fmt, args);

	va_end(args);
	return length < (int)sizeof(path) && try(data, path);
}

bool op_try_id_path(const char *top, const uint8_t *id, size_t size, const char *suffix,
		    op_path_fn try, void *data)
{
	char hex[2 * OP_ID_MAX + 1];

	op_hex(hex, id, size);
	return size > 1 &&
	       op_try_path(try, data, "%s/.build-id/%.2s/%s%s", top, hex, hex + 2, suffix);
}

bool op_try_link_paths(const char *root, const char *binary, const char *name, op_path_fn try,
		       void *data)
{
	int dir = (int)(op_basename(binary) - binary);

	return op_try_path(try, data, "%s%.*s%s", root, dir, binary, name) ||
	       op_try_path(try, data, "%s%.*s.debug/%s", root, dir, binary, name) ||
	       op_try_path(try, data, "%s" OP_DEBUG_DIR "%.*s%s", root, dir, binary, name);
}
