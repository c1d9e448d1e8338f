// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/probe/spec.h"

#include <string.h>

#include "libop/base/text.h"
#include "libop/elf/demangle.h"

static op_must_check struct op_error *malformed(const char *text, const char *why)
{
	return op_error_new(EINVAL, "write kernel:FUNCTION, PATH:FUNCTION or LIBRARY:FUNCTION",
			    "the probe '%s' %s", text, why);
}

/* Ends WHERE at its first colon, undoing "\:", and returns what follows; or NULL. */
static char *split(char *text)
{
	char *to = text;

	for (; *text && *text != ':'; text++) {
		text += text[0] == '\\' && text[1] == ':';
		*to++ = *text;
	}
	/* "a::b" is a C++ name without a WHERE. */
	if (!*text || text[1] == ':')
		return NULL;
	*to = '\0';
	return text + 1;
}

struct op_error *op_probe_spec_parse(const char *text, struct op_probe_spec *spec)
{
	*spec = (struct op_probe_spec){ .where = strdup(text) };
	OP_TRY_ALLOC(spec->where);

	char *function = split(spec->where);

	if (!function || !*spec->where)
		return malformed(text, "does not say where its function is");
	if (!strcmp(spec->where, "kernel"))
		spec->place = OP_PROBE_IN_KERNEL;
	else
		spec->place = strchr(spec->where, '/') ? OP_PROBE_IN_PATH : OP_PROBE_IN_LIBRARY;
	if (op_starts_with(function, "0x")) {
		if (spec->place == OP_PROBE_IN_KERNEL)
			return malformed(text, "gives an address, which changes with every boot");
		return op_parse_number(function, &spec->offset) ?
			       NULL :
			       malformed(text, "has a bad address");
	}

	char *plus = strrchr(function, '+');

	if (plus && plus[1] >= '0' && plus[1] <= '9') {
		if (!op_parse_number(plus + 1, &spec->offset) || spec->offset > UINT32_MAX)
			return malformed(text, "has a bad offset");
		*plus = '\0';
	}
	spec->function = function;
	return *function ? NULL : malformed(text, "names no function");
}

void op_probe_spec_deinit(struct op_probe_spec *spec)
{
	free(op_take(spec->where));
}

struct op_error *op_probe_spec_absolute(const char *text, char **out)
{
	op_cleanup(op_probe_spec_deinit) struct op_probe_spec spec = { 0 };
	op_auto_buffer struct op_buffer anchored = { 0 };

	OP_TRY(op_probe_spec_parse(text, &spec));
	if (spec.place == OP_PROBE_IN_PATH && text[0] != '/') {
		op_auto_free char *directory = getcwd(NULL, 0);

		if (!directory)
			return op_error_os(errno, "give an absolute path", "cannot find %s",
					   spec.where);
		for (const char *c = directory; *c; c++)
			op_put_format(&anchored, *c == ':' ? "\\%c" : "%c", *c);
		op_put_text(&anchored, directory[1] ? "/" : "");
		text += op_starts_with(text, "./") ? 2 : 0;
	}
	op_put_text(&anchored, text);
	OP_TRY(op_buffer_error(&anchored));
	*out = op_take(anchored.data);
	return NULL;
}

char *op_probe_demangle(const char *name)
{
	const char *offset = strstr(name, "+0x") ?: strchr(name, '\0');
	op_auto_free char *symbol = strndup(name, (size_t)(offset - name));
	op_auto_free char *readable = symbol ? op_demangle(symbol) : NULL;

	return symbol ? op_format("%s%s", readable ?: symbol, offset) : NULL;
}
