/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Random sessions for tests of the readers and the query. The model is a plain array of samples, so
 * that a test can work out any figure with a loop. Every weight is a whole number of periods, and
 * every function has a name of its own.
 */
#ifndef OP_TESTS_UNIT_MADE_SESSION_H
#define OP_TESTS_UNIT_MADE_SESSION_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/store/write.h"

#define ok(expr)                                         \
	do {                                             \
		struct op_error *ok_err = (expr);        \
		if (ok_err)                              \
			fail_msg("%s", ok_err->message); \
	} while (0)

enum {
	N_SAMPLES = 120,
	N_APPS = 3,
	N_THREADS = 2, /* in each application */
	N_CPUS = 2,
	N_EVENTS = 2,
	N_IMAGES = 3,
	KERNEL = N_IMAGES - 1,
	N_FUNCTIONS = 7, /* function F is in image F % N_IMAGES */
	DEPTH_MAX = 6,
	N_HOSTS = 2, /* each writes one segment, on a day of its own */
	SECONDS_PER_HOST = 4,
	N_SECONDS = N_HOSTS * SECONDS_PER_HOST
};

static const char *const app_paths[N_APPS] = { "/none/app0", "/none/app1", "/none/app2" };
static const char *const image_paths[N_IMAGES] = { "/none/a.so", "/none/b.so", "/none/vmlinux" };
static const char *const thread_names[N_THREADS] = { "main", "worker" };
static const char *const host_names[N_HOSTS] = { "one", "two" };
static const char *const function_names[N_FUNCTIONS] = { "f0", "f1", "f2", "f3", "f4", "f5", "f6" };
static const struct op_event made_events[N_EVENTS] = {
	{ .kind = OP_EVENT_TIMER, .name = "TIMER", .period = 1000000 },
	{ .kind = OP_EVENT_HARDWARE, .name = "MISSES", .count = 5000, .period = 5000 },
};

struct made_sample {
	unsigned int app, thread, cpu, event, second, count;
	bool truncated;
	unsigned int depth;
	unsigned int stack[DEPTH_MAX]; /* functions, the outermost first */
	unsigned int within[DEPTH_MAX]; /* each frame's distance from the start of its function */
};

struct made_session {
	char dir[32]; /* for --session-dir */
	char path[64]; /* the current session in it */
	unsigned int seed;
	bool separated; /* libraries and the kernel are listed under their application */
	struct {
		struct made_sample v[N_SAMPLES];
		size_t n;
	} samples;
};

static inline unsigned int pick(struct made_session *m, unsigned int n)
{
	return (unsigned int)rand_r(&m->seed) % n;
}

static inline unsigned int leaf_of(const struct made_sample *s)
{
	return s->stack[s->depth - 1];
}

static inline uint64_t function_start(unsigned int function)
{
	return 0x1000ULL * (function + 1);
}

static inline uint64_t frame_offset(const struct made_sample *s, unsigned int level)
{
	return function_start(s->stack[level]) + s->within[level];
}

static inline uint32_t tgid_of(const struct made_sample *s)
{
	return 100 * (s->app + 1);
}

/* Seconds since the epoch. */
static inline uint64_t epoch_time(unsigned int second)
{
	return 1767225600ULL + second / SECONDS_PER_HOST * 86400ULL + second;
}

static inline int made_session_set_up(void **state)
{
	struct made_session *m = calloc(1, sizeof(*m));

	assert_non_null(m);
	snprintf(m->dir, sizeof(m->dir), "/tmp/oprof-made-XXXXXX");
	assert_non_null(mkdtemp(m->dir));
	snprintf(m->path, sizeof(m->path), "%s/samples/current", m->dir);
	*state = m;
	return 0;
}

static inline int made_session_tear_down(void **state)
{
	struct made_session *m = *state;

	ok(op_remove_tree(AT_FDCWD, m->dir));
	free(m);
	return 0;
}

#define MADE_SESSION_TEST(test) \
	cmocka_unit_test_setup_teardown(test, made_session_set_up, made_session_tear_down)

/* Draws new samples, and leaves the session's directory empty. */
static inline void draw_samples(struct made_session *m, unsigned int seed)
{
	m->seed = seed;
	m->separated = seed % 2;
	m->samples.n = N_SAMPLES;
	op_vec_each(s, &m->samples) {
		s->app = pick(m, N_APPS);
		s->thread = pick(m, N_THREADS);
		s->cpu = pick(m, N_CPUS);
		s->event = pick(m, N_EVENTS);
		s->second = pick(m, N_SECONDS);
		s->count = 1 + pick(m, 50);
		s->truncated = !pick(m, 8);
		s->depth = 1 + pick(m, DEPTH_MAX);
		for (unsigned int level = 0; level < s->depth; level++) {
			s->stack[level] = pick(m, N_FUNCTIONS);
			s->within[level] = 4 * pick(m, 3);
		}
	}
	ok(op_remove_tree(AT_FDCWD, m->path));
	ok(op_make_dirs(m->path, 0700));
}

static inline uint32_t store_site(struct op_profile *tables, const struct made_sample *s,
				  unsigned int level)
{
	unsigned int function = s->stack[level], number = function % N_IMAGES;
	const struct op_ident ident = { .kind = number == KERNEL ? OP_IMAGE_KERNEL : OP_IMAGE_FILE,
					.id_kind = OP_ID_BUILD,
					.id = { (uint8_t)number, 1 },
					.id_size = 2,
					.path = image_paths[number] };
	const struct op_function saved = { .start = function_start(function),
					   .size = 0x100,
					   .name = function_names[function] };
	uint32_t image, site;

	ok(op_profile_image(tables, &ident, NULL, &image));
	ok(op_profile_add_function(tables, image, &saved));
	ok(op_profile_site(tables, image, frame_offset(s, level), &site));
	return site;
}

static inline void store_sample(struct op_profile *tables, const struct made_sample *s)
{
	const struct op_context context = { .app = app_paths[s->app],
					    .comm = thread_names[s->thread],
					    .event = s->event,
					    .tgid = tgid_of(s),
					    .tid = tgid_of(s) + s->thread,
					    .cpu = s->cpu,
					    .end = s->truncated ? OP_END_COPY : OP_END_COMPLETE };
	struct op_sample sample = { .caller = OP_NONE,
				    .time = epoch_time(s->second) * OP_NS_PER_S,
				    .count = s->count,
				    .weight = s->count * made_events[s->event].period };

	ok(op_profile_context(tables, &context, &sample.context));
	for (unsigned int level = 0; level + 1 < s->depth; level++)
		ok(op_profile_node(tables, sample.caller, store_site(tables, s, level),
				   &sample.caller));
	sample.site = store_site(tables, s, s->depth - 1);
	ok(op_profile_add_sample(tables, &sample));
}

/* Writes the samples in our own format, with a commit for each second. */
static inline void write_store(const struct made_session *m)
{
	const struct op_store_location place = { .samples = AT_FDCWD,
						 .session = m->path,
						 .shown = m->path,
						 .dir_mode = 0700,
						 .file_mode = 0600,
						 .group = (gid_t)-1 };
	struct op_origin origin = { .source = "perf",
				    .flags = m->separated ? OP_SEPARATE_LIB | OP_SEPARATE_KERNEL :
							    0 };
	struct op_store *store;

	ok(op_store_create(&place, &origin, made_events, N_EVENTS, OP_NS_PER_S, &store));
	for (unsigned int second = 0; second < N_SECONDS; second++) {
		uint64_t start = epoch_time(second) * OP_NS_PER_S;

		origin.host = host_names[second / SECONDS_PER_HOST];
		op_vec_each(s, &m->samples)
			if (s->second == second)
				store_sample(op_store_tables(store), s);
		ok(op_store_commit(store, start, start + OP_NS_PER_S - 1,
				   (second + 1) % SECONDS_PER_HOST == 0));
	}
	op_store_destroy(store);
}

#endif
