// SPDX-License-Identifier: GPL-2.0-or-later
/* Writing sessions and reading them back: whole, by time, damaged, and on a full disk. */
#include <ftw.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/resource.h>

#include <cmocka.h>

#include "libop/base/file.h"
#include "libop/base/hash.h"
#include "libop/base/text.h"
#include "libop/store/block.h"
#include "libop/store/read.h"
#include "libop/store/retain.h"
#include "libop/store/write.h"

#define TICK (100 * OP_NS_PER_MS)
#define START (1700000000 * OP_NS_PER_S)
#define ok(expr)                                         \
	do {                                             \
		struct op_error *ok_err = (expr);        \
		if (ok_err)                              \
			fail_msg("%s", ok_err->message); \
	} while (0)

enum {
	PERIOD = 1000,
	N_IMAGES = 3,
	PER_SECOND = 200
};

struct fixture {
	char dir[64], session[80];
	struct op_store_location place;
	struct op_store *store;
	unsigned int seed, seconds;
	uint64_t digest, count; /* of all that was added */
};

/* What a reader saw. */
struct seen {
	uint64_t digest, count, lost;
	unsigned int warnings;
	char warning[512];
};

static const struct op_origin origin = {
	.host = "host", .source = "perf", .n_cpus = 2, .depth = 64
};
static const struct op_event timer = { .name = "TIMER", .period = PERIOD };
static OP_VEC(char *) files;

static int set_up(void **state)
{
	struct fixture *f = calloc(1, sizeof(*f));

	assert_non_null(f);
	snprintf(f->dir, sizeof(f->dir), "/tmp/oprof-store-XXXXXX");
	assert_non_null(mkdtemp(f->dir));
	snprintf(f->session, sizeof(f->session), "%s/current", f->dir);
	f->place = (struct op_store_location){
		.samples = open(f->dir, O_RDONLY | O_CLOEXEC),
		.session = "current",
		.shown = f->session,
		.dir_mode = 0700,
		.file_mode = 0600,
		.group = (gid_t)-1,
	};
	ok(op_store_create(&f->place, &origin, &timer, 1, TICK, &f->store));
	*state = f;
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *f = *state;

	op_store_destroy(f->store);
	close(f->place.samples);
	ok(op_remove_tree(AT_FDCWD, f->dir));
	op_vec_each(file, &files)
		free(*file);
	op_vec_deinit(&files);
	free(f);
	return 0;
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
	for (; *text; text++)
		hash = op_hash_mix(hash, (uint8_t)*text);
	return hash;
}

static uint64_t hash_site(uint64_t hash, const struct op_profile *p, uint32_t index)
{
	const struct op_site *site = op_site_at(p, index);

	return op_hash_mix(hash_text(hash, p->images.v[site->image].ident.path), site->offset);
}

/* A digest that does not depend on order or numbering, and is linear in the count and weight. */
static uint64_t digest_of(const struct op_profile *p, const struct op_sample *sample)
{
	const struct op_context *context = op_context_at(p, sample->context);
	uint64_t hash =
		hash_site(hash_text(context->end + sample->time, context->comm), p, sample->site);

	for (uint32_t node = sample->caller; node != OP_NONE; node = op_node_at(p, node)->parent)
		hash = hash_site(hash, p, op_node_at(p, node)->site);
	return (hash | 1) * (sample->count + (sample->weight << 20));
}

static uint32_t random_site(struct fixture *f)
{
	static const char *const paths[N_IMAGES] = { "/bin/a", "/lib/b \n{}.so", "/other/a" };
	struct op_profile *p = op_store_tables(f->store);
	int which = rand_r(&f->seed) % N_IMAGES;
	struct op_ident ident = { .kind = OP_IMAGE_FILE,
				  .id_kind = OP_ID_BUILD,
				  .id = { 7 },
				  .id_size = 1,
				  .path = paths[which] };
	uint32_t image, site, known = (uint32_t)p->images.n;

	ok(op_profile_image(p, &ident, "", &image));
	if (image == known)
		ok(op_profile_add_function(
			p, image, &(struct op_function){ .size = 1ULL << 40, .name = "all" }));
	ok(op_profile_site(p, image, (uint64_t)(rand_r(&f->seed) % 8) << (which * 16), &site));
	return site;
}

static struct op_error *add_second(struct fixture *f, bool close)
{
	struct op_profile *p = op_store_tables(f->store);
	uint64_t start = START + f->seconds++ * OP_NS_PER_S;

	for (int i = 0; i < PER_SECOND; i++) {
		struct op_context context = {
			.app = "/bin/a",
			.comm = i % 3 ? "one" : "t\xff;o",
			.cgroup = "/",
			.tgid = OP_NONE,
			.tid = OP_NONE,
			.cpu = OP_NONE,
			.end = i % 7 ? OP_END_COMPLETE : OP_END_COPY,
		};
		struct op_sample sample = { .caller = OP_NONE,
					    .time = start + i % 10 * TICK,
					    .count = 1,
					    .weight = f->seconds % 2 ? PERIOD : PERIOD + i };

		ok(op_profile_context(p, &context, &sample.context));
		for (int depth = rand_r(&f->seed) % 5; depth; depth--)
			ok(op_profile_node(p, sample.caller, random_site(f), &sample.caller));
		sample.site = random_site(f);
		ok(op_profile_add_sample(p, &sample));
		f->digest += digest_of(p, &sample);
		f->count++;
	}
	return op_store_commit(f->store, start, start + OP_NS_PER_S - 1, close);
}

static void add_seconds(struct fixture *f, int n, bool close)
{
	while (n--)
		ok(add_second(f, close && !n));
}

static void note_warning(void *data, const struct op_error *warning)
{
	struct seen *seen = data;

	seen->warnings++;
	snprintf(seen->warning, sizeof(seen->warning), "%s", warning->message);
}

static struct seen read_range(const struct fixture *f, uint64_t since, uint64_t until)
{
	struct seen seen = { 0 };
	struct op_notices notices = { .warn = note_warning, .data = &seen };
	struct op_load_request request = {
		.since = since, .until = until, .stacks = true, .times = true, .notices = &notices
	};
	struct op_profile p;

	op_profile_init(&p);
	ok(op_store_reader.load(f->session, &request, &p));
	op_profile_sort_functions(&p);
	for (uint32_t i = 0; i < p.samples.n; i++) {
		const struct op_sample *sample = op_sample_at(&p, i);
		const struct op_site *site = op_site_at(&p, sample->site);

		seen.digest += digest_of(&p, sample);
		seen.count += sample->count;
		if (!seen.warnings)
			assert_string_equal(
				op_profile_function(&p.images.v[site->image], site->offset)->name,
				"all");
	}
	seen.lost = op_stats_lost(&p.stats);
	op_profile_deinit(&p);
	return seen;
}

static void assert_whole(const struct fixture *f)
{
	struct seen seen = read_range(f, 0, 0);

	assert_string_equal(seen.warning, "");
	assert_int_equal(seen.count, f->count);
	assert_int_equal(seen.digest, f->digest);
}

/* Reads with no detail, and so from the summaries of the segments that have a sound one. */
static uint64_t read_total(const struct fixture *f)
{
	op_cleanup(op_profile_deinit) struct op_profile p;
	uint64_t count = 0;

	op_profile_init(&p);
	ok(op_store_reader.load(f->session, &(struct op_load_request){ .detail = OP_DETAIL_TOTALS },
				&p));
	op_table_each(const struct op_sample, sample, &p.samples)
		count += sample->count;
	return count;
}

static int note_file(const char *path, const struct stat *st, int kind, struct FTW *at)
{
	if (kind == FTW_F)
		ok(op_vec_push(&files, strdup(path)));
	return 0;
}

static int compare_paths(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

/* Sorted, so the first is the first segment's commit file, and the second its contexts. */
static void list_files(const struct fixture *f)
{
	assert_int_equal(nftw(f->session, note_file, 8, 0), 0);
	op_vec_sort(&files, compare_paths);
}

static void write_file(const char *path, int flags, const void *data, size_t size)
{
	op_auto_close int fd = open(path, O_WRONLY | O_CLOEXEC | flags);

	assert_true(op_write_all(fd, data, size));
}

static void every_commit_leaves_a_whole_profile(void **state)
{
	for (int i = 1; i <= 7; i++) {
		add_seconds(*state, 1, i % 3 == 0);
		assert_whole(*state);
	}
}

static void a_range_of_time_selects_its_ticks(void **state)
{
	add_seconds(*state, 3, true);
	add_seconds(*state, 3, true);
	assert_int_equal(read_range(*state, START + 25 * TICK, START + 41 * TICK).count,
			 16 * PER_SECOND / 10);
	assert_int_equal(read_range(*state, START + 6 * OP_NS_PER_S, 0).count, 0);
	assert_int_equal(read_range(*state, 0, START + TICK).lost, 0);
}

static void uncommitted_bytes_do_not_count(void **state)
{
	struct fixture *f = *state;

	add_seconds(f, 2, false);
	list_files(f);
	op_vec_each(file, &files)
		write_file(*file, O_APPEND, "\7\1\377\377", 4);
	assert_whole(f);
}

static void an_abandoned_segment_is_marked_and_followed(void **state)
{
	struct fixture *f = *state;

	add_seconds(f, 2, false);
	op_store_destroy(f->store);
	ok(op_store_create(&f->place, &origin, &timer, 1, TICK, &f->store));
	add_seconds(f, 1, true);

	struct seen seen = read_range(f, 0, 0);

	assert_int_equal(seen.digest, f->digest);
	assert_non_null(strstr(seen.warning, "incomplete"));
}

static void damage_always_gives_a_warning(void **state)
{
	struct fixture *f = *state;
	op_auto_buffer struct op_buffer bytes = { 0 };

	add_seconds(f, 3, true);
	add_seconds(f, 2, true);
	list_files(f);
	for (int round = 0; round < 1000; round++) {
		const char *path = files.v[(size_t)rand_r(&f->seed) % files.n];

		ok(op_read_file(AT_FDCWD, path, 1 << 20, &bytes));

		size_t at = (size_t)rand_r(&f->seed) % bytes.size;
		char flip = (char)(round % 2 << rand_r(&f->seed) % 8);

		bytes.data[at] ^= flip;
		write_file(path, 0, bytes.data, bytes.size);
		assert_int_equal(truncate(path, (off_t)(flip ? bytes.size : at)), 0);

		/* A summary holds nothing of its own, so its damage costs nothing. */
		if (!strcmp(op_basename(path), OP_STORE_SUMMARY)) {
			assert_int_equal(read_total(f), f->count);
			assert_whole(f);
			bytes.data[at] ^= flip;
			write_file(path, 0, bytes.data, bytes.size);
			continue;
		}

		struct seen seen = read_range(f, 0, 0);

		if (!seen.warnings)
			fail_msg("no warning for byte %zu of %s", at, path);
		assert_true(seen.count <= f->count);
		if (strcmp(op_basename(path), OP_STORE_COMMIT) != 0)
			assert_int_equal(seen.count + seen.lost, f->count);
		/* A flipped bit costs no more than its block, which is part of one second. */
		if (flip)
			assert_true(seen.count >= f->count - PER_SECOND);
		if (flip && !strstr(seen.warning, path))
			fail_msg("'%s' does not name %s", seen.warning, path);
		bytes.data[at] ^= flip;
		write_file(path, 0, bytes.data, bytes.size);
	}
	assert_whole(f);
}

static void an_unknown_block_is_skipped(void **state)
{
	op_cleanup(op_block_writer_deinit) struct op_block_writer w = { 0 };
	struct stat st;

	add_seconds(*state, 1, true);
	list_files(*state);
	assert_int_equal(stat(files.v[0], &st), 0);
	op_block_begin_file(&w, (uint64_t)st.st_size);
	op_put_text(&w.head, "from a later release");
	/* NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): the kind is unknown. */
	ok(op_block_finish(&w, 99, 0));
	write_file(files.v[0], O_APPEND, w.out.data, w.out.size);
	write_file(files.v[0], 0, "OPRF\1\7\376\370", 8);
	assert_whole(*state);
}

static void a_newer_format_is_refused_by_name(void **state)
{
	struct fixture *f = *state;
	struct op_profile p;

	add_seconds(f, 1, true);
	list_files(f);
	write_file(files.v[0], 0, "OPRF\2\3\375\374", 8);
	op_profile_init(&p);

	struct op_error *err = op_store_reader.load(f->session, &(struct op_load_request){ 0 }, &p);

	assert_non_null(err);
	assert_non_null(strstr(err->message, "format 2.3"));
	op_error_destroy(err);
	op_profile_deinit(&p);
}

static void failed_writes_are_counted_and_writing_resumes(void **state)
{
	struct fixture *f = *state;
	struct rlimit usual, tight;

	add_seconds(f, 2, false);

	uint64_t digest = f->digest;

	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &usual);
	for (tight = usual, tight.rlim_cur = 0; tight.rlim_cur < 900; tight.rlim_cur += 300) {
		setrlimit(RLIMIT_FSIZE, &tight);

		bool failed = op_failed(add_second(f, false));

		setrlimit(RLIMIT_FSIZE, &usual);
		assert_true(failed);
	}
	f->digest = digest;
	f->count -= 3ULL * PER_SECOND;
	add_seconds(f, 1, true);
	assert_whole(f);
	assert_int_equal(read_range(f, 0, 0).lost, 3 * PER_SECOND);
}

static void retention_drops_the_oldest_whole_segments(void **state)
{
	op_cleanup(op_retention_deinit) struct op_retention retention = { .retain_s = 4 };
	struct fixture *f = *state;
	struct op_session_summary summary = { 0 };
	uint64_t now = START + 10 * OP_NS_PER_S, open_bytes;

	for (int i = 0; i < 5; i++)
		add_seconds(f, 2, true);
	ok(op_retain(&retention, &f->place, NULL, now, &open_bytes));
	ok(op_store_reader.summarise(f->session, &summary));
	assert_int_equal(summary.segments, 2);
	assert_int_equal(summary.start, START + 6 * OP_NS_PER_S);

	retention.max_bytes = summary.bytes - 1;
	ok(op_retain(&retention, &f->place, NULL, now, &open_bytes));
	assert_int_equal(read_range(f, 0, 0).count, 2 * PER_SECOND);
	assert_int_equal(read_range(f, START + 8 * OP_NS_PER_S, 0).count, 2 * PER_SECOND);
}

#define STORE_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		STORE_TEST(every_commit_leaves_a_whole_profile),
		STORE_TEST(a_range_of_time_selects_its_ticks),
		STORE_TEST(uncommitted_bytes_do_not_count),
		STORE_TEST(an_abandoned_segment_is_marked_and_followed),
		STORE_TEST(damage_always_gives_a_warning),
		STORE_TEST(an_unknown_block_is_skipped),
		STORE_TEST(a_newer_format_is_refused_by_name),
		STORE_TEST(failed_writes_are_counted_and_writing_resumes),
		STORE_TEST(retention_drops_the_oldest_whole_segments),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
