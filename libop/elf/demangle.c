// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/elf/demangle.h"

#include <ctype.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>

#define HAVE_DECL_BASENAME 1
#include OP_DEMANGLE_H

#include "libop/base/buffer.h"
#include "libop/base/file.h"
#include "libop/base/text.h"

enum {
	/* The C++ demangler takes about 80 bytes of stack for each byte of a name. */
	MANGLED_MAX = 16 << 10,
	/* Back-references let a short name stand for gigabytes. */
	DEMANGLED_MAX = 256 << 10,
	D_STEPS_MAX = 4 << 20,
	D_CPU_NS_MAX = 100000000,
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

static bool demangle_itanium_or_rust(const char *name, struct op_buffer *text)
{
	/* Rust comes first, because its legacy mangling is valid C++ mangling too. */
	return run_demangler(rust_demangle_callback, name, DMGL_PARAMS, text) ||
	       run_demangler(cplus_demangle_v3_callback, name,
			     DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, text);
}

/*
 * D's demangler has no callback by which to stop it, and its work may double with each
 * back-reference (Q), each function type that it tries, and each way to split the digits after S.
 */
static bool is_d_surely_quick(const char *name)
{
	size_t steps = strlen(name);

	for (const char *c = name; *c && steps <= D_STEPS_MAX; c++) {
		if (strchr("QFUWVRYM", *c))
			steps *= 2;
		else if (*c == 'S')
			steps *= 1 + strspn(c + 1, "0123456789");
	}
	return steps <= D_STEPS_MAX;
}

/* Writes the demangled name and its NUL to @fd, unless the time runs out first. */
static _Noreturn void run_d_child(const char *name, int fd)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL };
	const struct itimerspec limit = { .it_value.tv_nsec = D_CPU_NS_MAX };
	const char *result = NULL;
	timer_t timer;

	if (!timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer) &&
	    !timer_settime(timer, 0, &limit, NULL))
		result = dlang_demangle(name, DMGL_PARAMS);
	_exit(!result || strlen(result) > DEMANGLED_MAX ||
	      !op_write_all(fd, result, strlen(result) + 1));
}

static bool demangle_d_in_child(const char *name, struct op_buffer *text)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return false;

	pid_t child = fork();

	if (!child)
		run_d_child(name, ends[1]);
	close(ends[1]);

	bool was_read = !op_failed(op_read_fd(ends[0], "a pipe", DEMANGLED_MAX + 1, text));

	close(ends[0]);
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	if (!was_read || !text->size || text->data[text->size - 1])
		return false;
	op_buffer_cut(text, text->size - 1);
	return true;
}

static bool demangle_d(const char *name, struct op_buffer *text)
{
	if (!is_d_surely_quick(name))
		return demangle_d_in_child(name, text);

	op_auto_free char *result = dlang_demangle(name, DMGL_PARAMS);

	op_put_text(text, result ?: "");
	return result && text->size <= DEMANGLED_MAX;
}

/* A function's name ends in a number that makes it unique. A module's own code is "entry". */
static bool is_ocaml_function(const char *name)
{
	const char *last = strrchr(name, '_');

	if (op_ends_with(name, "__entry") || op_ends_with(name, ".entry"))
		return true;
	return last && last[1] && !last[1 + strspn(last + 1, "0123456789")] &&
	       (memmem(name, (size_t)(last - name), "__", 2) ||
		memchr(name, '.', (size_t)(last - name)));
}

/*
 * After "caml", modules are joined by "__". So is the function, until OCaml 5.1 made that a dot.
 * A name may itself start with "__". Other bytes are written as $HH.
 */
static bool demangle_ocaml(const char *name, struct op_buffer *text)
{
	const char *modules_end = strchrnul(name, '.'), *part = name + strlen("caml");

	if (!is_ocaml_function(name))
		return false;
	for (const char *c = part; *c; c++) {
		char byte = *c;

		if (c > part && c < modules_end && op_starts_with(c, "__")) {
			byte = '.';
			part = ++c + 1;
		} else if (*c == '$' && isxdigit((uint8_t)c[1]) && isxdigit((uint8_t)c[2])) {
			byte = (char)strtoul((char[]){ c[1], c[2], '\0' }, NULL, 16);
			c += 2;
		}
		if (!byte)
			return false;
		op_put_bytes(text, &byte, 1);
	}
	return true;
}

static bool demangle_ada(const char *name, struct op_buffer *text)
{
	/* libiberty overruns its buffer if a name goes on after a stream attribute, such as SO. */
	for (const char *c = name; (c = strchr(c, 'S')); c++)
		if (c[1] && c[2] == '_' && !(c[3] == '_' && isdigit((uint8_t)c[4])))
			return false;

	op_auto_free char *result = ada_demangle(name, 0);

	op_put_text(text, result);
	return *result != '<';
}

struct language {
	bool (*demangle)(const char *name, struct op_buffer *text);
	const char *suffix_marks; /* each starts a suffix that is copied as it is */
};

static struct language language_of(const char *name)
{
	if (op_starts_with(name, "_Z") || op_starts_with(name, "_R") ||
	    op_starts_with(name, "_GLOBAL_"))
		return (struct language){ .demangle = demangle_itanium_or_rust,
					  .suffix_marks = "@" };
	if (op_starts_with(name, "_D"))
		return (struct language){ .demangle = demangle_d, .suffix_marks = "@." };
	if (op_starts_with(name, "caml") && name[4] >= 'A' && name[4] <= 'Z')
		return (struct language){ .demangle = demangle_ocaml, .suffix_marks = "@" };
	return (struct language){ 0 };
}

static char *demangle_as(struct language language, const char *name)
{
	op_auto_buffer struct op_buffer text = { 0 };
	size_t length = strcspn(name, language.suffix_marks);
	op_auto_free char *mangled = length <= MANGLED_MAX ? strndup(name, length) : NULL;

	if (!mangled || !language.demangle(mangled, &text))
		return NULL;
	op_put_text(&text, name + length);
	return text.failed ? NULL : op_take(text.data);
}

bool op_may_be_mangled(const char *name)
{
	return language_of(name).demangle;
}

char *op_demangle(const char *name)
{
	struct language language = language_of(name);

	return language.demangle ? demangle_as(language, name) : NULL;
}

char *op_demangle_ada(const char *name)
{
	return demangle_as((struct language){ .demangle = demangle_ada, .suffix_marks = "@." },
			   name);
}
