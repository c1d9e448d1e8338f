// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/elf/demangle.h"

#include <setjmp.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#include OP_DEMANGLE_H

#include "libop/base/buffer.h"
#include "libop/base/text.h"

enum {
	/* The C++ demangler takes about 80 bytes of stack for each byte of a name. */
	MANGLED_MAX = 16 << 10,
	/* Back-references let a short name stand for gigabytes. */
	DEMANGLED_MAX = 256 << 10,
};

typedef int (*demangler)(const char *, int, demangle_callbackref, void *);

struct output {
	struct op_buffer *text;
	jmp_buf too_long;
};

static void append(const char *piece, size_t size, void *data)
{
	struct output *out = data;

	if (out->text->size + size > DEMANGLED_MAX)
		longjmp(out->too_long, 1);
	op_put_bytes(out->text, piece, size);
}

static bool run_demangler(demangler demangle, const char *name, int options, struct op_buffer *text)
{
	struct output out = { .text = text };

	op_buffer_cut(text, 0);
	if (setjmp(out.too_long))
		return false;
	return demangle(name, options, append, &out) && text->size;
}

char *op_demangle(const char *name)
{
	op_auto_buffer struct op_buffer text = { 0 };
	op_auto_free char *mangled = NULL;
	size_t length;

	if (!op_starts_with(name, "_Z") && !op_starts_with(name, "_R") &&
	    !op_starts_with(name, "_GLOBAL_"))
		return NULL;
	length = strcspn(name, "@");
	mangled = length <= MANGLED_MAX ? strndup(name, length) : NULL;
	if (!mangled)
		return NULL;
	/* Rust comes first, because its legacy mangling is valid C++ mangling too. */
	if (!run_demangler(rust_demangle_callback, mangled, DMGL_PARAMS, &text) &&
	    !run_demangler(cplus_demangle_v3_callback, mangled,
			   DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, &text))
		return NULL;
	op_put_text(&text, name + length);
	return text.failed ? NULL : op_take(text.data);
}
