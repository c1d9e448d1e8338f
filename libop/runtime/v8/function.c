// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/v8/function.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum {
	DEBUG_INFO_SCRIPT = 24,
	LITERAL_ID =
		4, /* from the flags of a SharedFunctionInfo; it is 0 for a script's top level */

	SCRIPT_FIELDS = 16, /* among which it has the list of its functions */

	SCOPE_FLAGS = 8,
	SCOPE_N_LOCALS = 24,
	SCOPE_NAMED_LOCALS_MAX = 74, /* any more have their names in one hash table */
	HAS_NAME = 3 << 12,
	HAS_INFERRED_NAME = 1 << 14,
};

struct js_name {
	char text[OP_RUNTIME_NAME_MAX];
	uint32_t position; /* of its parameters in the source */
};

struct function_memo {
	uint32_t number, first_line;
};

static uint64_t script_of(struct op_runtime *rt, uint64_t shared)
{
	const struct op_v8_layout *layout = op_v8_layout(rt);
	uint64_t script = op_v8_field(rt, shared, layout->shared_script);

	if (op_v8_type(rt, script) == layout->type.debug_info)
		script = op_v8_field(rt, script, DEBUG_INFO_SCRIPT);
	return op_v8_type(rt, script) == layout->type.script ? script : 0;
}

static uint32_t literal_id(struct op_runtime *rt, uint64_t shared)
{
	return op_v8_field32(rt, shared, op_v8_layout(rt)->shared_flags + OP_V8_LITERAL_ID);
}

uint64_t op_v8_identity(struct op_runtime *rt, uint64_t shared)
{
	if (op_v8_type(rt, shared) != op_v8_layout(rt)->type.shared)
		return 0;

	/* The recipe does not look through a DebugInfo either. Its word at that place serves as well. */
	uint64_t script = op_v8_field(rt, shared, op_v8_layout(rt)->shared_script);

	return op_v8_field(rt, script, OP_V8_SCRIPT_ID) + literal_id(rt, shared) +
	       OP_V8_IDENTITY_BIAS;
}

/* A dead function may outlast its script, and point to the next one at that address. */
static bool is_listed(struct op_runtime *rt, uint64_t shared, uint64_t script)
{
	for (uint64_t i = 1; i < SCRIPT_FIELDS; i++)
		if (op_v8_weak_element(rt, op_v8_field(rt, script, i * OP_V8_WORD),
				       literal_id(rt, shared)) == shared)
			return true;
	return false;
}

/* A field without a name holds 0 or undefined. */
static bool read_optional(struct op_runtime *rt, uint64_t value, char *to, size_t size)
{
	*to = '\0';
	if (op_v8_is_string(rt, value))
		return op_v8_text(rt, value, to, size);
	return !op_v8_is_object(value) || op_v8_type(rt, value) != OP_V8_NO_TYPE;
}

/* An ECMAScript module is named by its URL. */
static void url_to_path(char *url)
{
	static const char scheme[] = "file://";
	const char *from = url + strlen(scheme);

	if (strncmp(url, scheme, strlen(scheme)) != 0 || *from != '/')
		return;
	for (; *from && *from != '?' && *from != '#'; from++) {
		*url++ = *from;
		if (*from == '%' && isxdigit((uint8_t)from[1]) && isxdigit((uint8_t)from[2])) {
			url[-1] = (char)strtoul((char[]){ from[1], from[2], '\0' }, NULL, 16);
			from += 2;
		}
	}
	*url = '\0';
}

bool op_v8_script_path(struct op_runtime *rt, uint64_t script, char *to, size_t size)
{
	uint64_t name;

	if (!op_v8_read(rt, script, OP_V8_SCRIPT_NAME, &name, sizeof(name)) ||
	    !read_optional(rt, name, to, size))
		return false;
	url_to_path(to);
	return true;
}

/* V8 infers a name such as "Parser.parse" for a function that is assigned to a property. */
static bool read_scope(struct op_runtime *rt, uint64_t scope, struct js_name *out)
{
	const struct op_v8_layout *layout = op_v8_layout(rt);
	uint64_t word, names[4];

	if (op_v8_type(rt, scope) != layout->type.scope_info ||
	    !op_v8_read(rt, scope, SCOPE_FLAGS, &word, sizeof(word)))
		return false;

	/* The flags ceased to be a small integer when the position got a place of its own. */
	uint32_t flags = layout->version.scope_position ? (uint32_t)word : (uint32_t)(word >> 32);
	uint64_t n = (uint32_t)op_v8_smi(op_v8_field(rt, scope, SCOPE_N_LOCALS));
	uint64_t first = 1 + layout->scope_locals + (n > SCOPE_NAMED_LOCALS_MAX ? 1 : n) + n;
	size_t inferred = flags & HAS_NAME ? 2 : 0,
	       n_names = inferred + !!(flags & HAS_INFERRED_NAME);

	if (!op_v8_read(rt, scope, first * OP_V8_WORD, names, n_names * OP_V8_WORD) ||
	    !op_v8_read(rt, scope, layout->version.scope_position ?: (first + n_names) * OP_V8_WORD,
			&word, sizeof(word)))
		return false;
	out->position = (uint32_t)op_max(op_v8_smi(word), 0);
	if (flags & HAS_NAME && !read_optional(rt, names[0], out->text, sizeof(out->text)))
		return false;
	return *out->text || !(flags & HAS_INFERRED_NAME) ||
	       read_optional(rt, names[inferred], out->text, sizeof(out->text));
}

static bool name_function(struct op_runtime *rt, uint64_t shared, uint64_t script,
			  struct op_v8_function *out)
{
	uint64_t scope = op_v8_field(rt, shared, op_v8_layout(rt)->shared_name);
	char path[OP_RUNTIME_NAME_MAX] = "", qualified[2 * OP_RUNTIME_NAME_MAX];
	struct js_name name = { .text = "" };
	const char *owner = NULL;
	uint32_t line = 0;

	if (script && !op_v8_is_string(rt, scope)) {
		if (!is_listed(rt, shared, script) ||
		    (literal_id(rt, shared) && !read_scope(rt, scope, &name)) ||
		    !op_v8_script_path(rt, script, path, sizeof(path)))
			return false;
		line = op_v8_line_at(out->outline, name.position);
		owner = op_v8_class_at(out->outline, name.position);
	} else if (!op_v8_text(rt, scope, name.text, sizeof(name.text))) {
		/* A builtin or an export of WebAssembly has only its name. */
		return false;
	}
	/* A constructor has the name of its class. */
	if (!*name.text || (owner && !strcmp(owner, name.text)))
		owner = NULL;
	snprintf(qualified, sizeof(qualified), "%s%s%s", owner ?: "", owner ? "." : "",
		 *name.text ? name.text : "<anonymous>");
	out->number = op_runtime_function(rt, OP_LANGUAGE_JAVASCRIPT, qualified, path, line);
	out->first_line = line;
	return true;
}

bool op_v8_function(struct op_runtime *rt, uint64_t shared, struct op_v8_function *out)
{
	uint64_t identity = op_v8_identity(rt, shared), script = script_of(rt, shared);

	if (!identity)
		return false;
	out->outline = script ? op_v8_outline(rt, script) : NULL;
	if (script && !out->outline)
		return false;

	struct function_memo *known = op_memo_find(rt, shared, identity);

	if (known) {
		out->number = known->number;
		out->first_line = known->first_line;
		return true;
	}
	if (!name_function(rt, shared, script, out) || op_v8_identity(rt, shared) != identity)
		return false;
	known = op_memo_add(rt, shared, identity, sizeof(*known));
	if (known)
		*known = (struct function_memo){ out->number, out->first_line };
	return true;
}
