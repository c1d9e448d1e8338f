// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/debuginfo/debuginfod.h"

#ifdef HAVE_ELFUTILS_DEBUGINFOD_H
#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <pthread.h>
#include <string.h>

#include "libop/base/clock.h"
#include "libop/base/text.h"

enum {
	SILENCE_SECONDS = 10,
	TOTAL_SECONDS = 600
};

/* The functions of libdebuginfod that are looked up with dlsym(), without their prefix. */
#define ENTRY_POINTS(each)                                                          \
	each(begin) each(set_progressfn) each(find_debuginfo) each(find_executable) \
		each(find_source)
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define DECLARE(name) __typeof__(debuginfod_##name) *name;
#define RESOLVE(name) (session.name = dlsym(library, "debuginfod_" #name)) &&

/* One connection serves the whole command. */
static struct {
	ENTRY_POINTS(DECLARE)
	debuginfod_client *client;
	bool given_up;

	/* The download under way */
	enum op_fetch_kind kind;
	const struct op_ident *ident;
	const char *source;
	char *path;
	int fd; /* or a negative errno */
	uint64_t started, progressed; /* when it began, and when bytes last arrived */
	_Atomic long done, total;
	bool timed_out;
} session;

static uint64_t limit_from(const char *variable, uint64_t seconds)
{
	const char *text = getenv(variable);
	uint64_t given;

	if (text && op_parse_u64(text, 10, &given))
		seconds = given && given < UINT32_MAX ? given : UINT32_MAX;
	return seconds * OP_NS_PER_S;
}

static int progress(debuginfod_client *client, long done, long total)
{
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);

	/* Until data arrives, @done counts the polls of the library. That is not progress. */
	if (total <= 0 && done < session.done + 1024)
		done = session.done;
	if (done != session.done)
		session.progressed = now;
	session.done = op_max(done, 0L);
	session.total = op_max(total, 0L);
	session.timed_out =
		now - session.progressed > limit_from("DEBUGINFOD_TIMEOUT", SILENCE_SECONDS) ||
		now - session.started > limit_from("DEBUGINFOD_MAXTIME", TOTAL_SECONDS);
	return session.timed_out;
}

/* libdebuginfod is loaded on first use, since it depends on dozens of libraries. */
static op_must_check struct op_error *load_library(void)
{
	void *library = dlopen("libdebuginfod.so.1", RTLD_LAZY);
	bool resolved = library && ENTRY_POINTS(RESOLVE) true;

	if (!resolved)
		return op_error_new(ENOENT, "install libdebuginfod1",
				    "DEBUGINFOD_URLS is set, but libdebuginfod cannot be loaded");
	session.client = session.begin();
	OP_TRY_ALLOC(session.client);
	session.set_progressfn(session.client, progress);
	return NULL;
}

static void *find(void *unused)
{
	const struct op_ident *ident = session.ident;

	if (session.kind == OP_FETCH_SOURCE)
		session.fd = session.find_source(session.client, ident->id, ident->id_size,
						 session.source, &session.path);
	else if (session.kind == OP_FETCH_DEBUG)
		session.fd = session.find_debuginfo(session.client, ident->id, ident->id_size,
						    &session.path);
	else
		session.fd = session.find_executable(session.client, ident->id, ident->id_size,
						     &session.path);
	return NULL;
}

/*
 * From elfutils 0.192 the library does not call back until a server has answered. So it runs in a
 * thread of its own, while this one shows the progress.
 */
static op_must_check struct op_error *download(const struct op_notices *notices, const char *what)
{
	struct timespec next;
	pthread_t thread;

	if (!session.client)
		OP_TRY(load_library());
	session.started = session.progressed = op_clock_ns(CLOCK_MONOTONIC);
	session.done = session.total = 0;
	if (pthread_create(&thread, NULL, find, NULL))
		return op_error_nomem();
	do {
		op_progress(notices, what, session.done, session.total);
		clock_gettime(CLOCK_MONOTONIC, &next);
		next.tv_sec++;
	} while (pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, &next) == ETIMEDOUT);
	op_progress(notices, NULL, 0, 0);

	int fd = session.fd;

	if (fd >= 0) {
		close(fd);
		return NULL;
	}
	if (session.timed_out || fd == -ETIME)
		return op_error_new(ETIMEDOUT, "raise DEBUGINFOD_TIMEOUT, or unset DEBUGINFOD_URLS",
				    "debuginfod took too long, so nothing more is downloaded");
	if (fd == -ENOENT || fd == -EFBIG || fd == -EINVAL)
		return NULL;
	return op_error_os(-fd, "check DEBUGINFOD_URLS", "cannot download from debuginfod");
}

char *op_fetch(const struct op_search *search, enum op_fetch_kind kind,
	       const struct op_ident *ident, const char *source)
{
	static const char *const nouns[] = {
		[OP_FETCH_DEBUG] = "debug file of ",
		[OP_FETCH_BINARY] = "",
		[OP_FETCH_SOURCE] = "source file ",
	};
	const char *urls = getenv("DEBUGINFOD_URLS");
	op_auto_buffer struct op_buffer what = { 0 };

	if (search->offline || session.given_up || ident->id_kind != OP_ID_BUILD || !urls ||
	    !urls[strspn(urls, " ")])
		return NULL;
	op_put_format(&what, "downloading %s", nouns[kind]);
	op_put_printable(&what, op_basename(source ?: ident->path), NULL);
	session.kind = kind;
	session.ident = ident;
	session.source = source;
	session.path = NULL;

	struct op_error *err = download(search->notices, op_buffer_text(&what));

	session.given_up = err != NULL;
	op_warn(search->notices, err);
	return session.path;
}
#else
char *op_fetch(const struct op_search *search, enum op_fetch_kind kind,
	       const struct op_ident *ident, const char *source)
{
	return NULL;
}
#endif
