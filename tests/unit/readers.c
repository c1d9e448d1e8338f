// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The contract of libop/profile/reader.h. Every test runs on the same samples in every format, so a
 * new reader needs only a function that writes its format, and a line in formats[].
 */
#include <ftw.h>

#include "libop/query/readers.h"
#include "libop/query/result.h"
#include "tests/unit/made_session.h"

enum {
	OPROFILE_NODES = 128, /* a power of two above N_SAMPLES */
	NO_CALLER = N_IMAGES
};

static void put_zeros(struct op_buffer *b, size_t size)
{
	while (size--)
		op_put_uint(b, 0, 1);
}

/* Writes format 0x13 as on x86-64: the samples in @image, or its calls from the image @caller. */
static void write_oprofile_file(const struct made_session *m, unsigned int caller,
				unsigned int image)
{
	op_auto_buffer struct op_buffer path = { 0 }, nodes = { 0 }, file = { 0 };

	op_vec_each(s, &m->samples) {
		uint64_t key = frame_offset(s, s->depth - 1);

		if (leaf_of(s) % N_IMAGES != image)
			continue;
		if (caller != NO_CALLER) {
			if (s->depth < 2 || s->stack[s->depth - 2] % N_IMAGES != caller)
				continue;
			key |= frame_offset(s, s->depth - 2) << 32;
		}
		op_put_uint(&nodes, key, 8);
		op_put_uint(&nodes, s->count, 8); /* the count, and no link */
	}
	op_put_text(&file, "DAE\n");
	op_put_uint(&file, 0x13, 4);
	op_put_uint(&file, 4, 4); /* the CPU type "timer" */
	put_zeros(&file, 72 - file.size);
	op_put_uint(&file, OPROFILE_NODES, 4);
	op_put_uint(&file, nodes.size / 16 + 1, 4);
	put_zeros(&file, 24 + 16); /* the rest of the descriptor, and node 0 */
	op_put_bytes(&file, op_buffer_text(&nodes), nodes.size);
	put_zeros(&file, 72 + 32 + OPROFILE_NODES * 20 - file.size);

	op_put_format(&path, "%s/{root}%s/{dep}/", m->path, app_paths[0]);
	if (caller != NO_CALLER)
		op_put_format(&path, "{root}%s/{cg}/", image_paths[caller]);
	op_put_format(&path, "{root}%s/TIMER.0.0.all.all.all", image_paths[image]);
	ok(op_make_parent(path.data));

	op_auto_close int fd = open(path.data, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	assert_true(op_write_all(fd, file.data, file.size));
}

static void write_oprofile(const struct made_session *m)
{
	for (unsigned int image = 0; image < N_IMAGES; image++)
		for (unsigned int caller = 0; caller <= NO_CALLER; caller++)
			write_oprofile_file(m, caller, image);
}

static const struct session_format {
	void (*write)(const struct made_session *m);
	const char *description;
	const char *foreign_format;
} formats[] = {
	{ .write = write_store, .description = "a session of oprof's" },
	{ .write = write_oprofile,
	  .description = "a session of OProfile's",
	  .foreign_format = "oprofile" },
};

#define FORMATS_END (formats + OP_ARRAY_SIZE(formats))

#define op_auto_profile op_cleanup(op_profile_deinit)

static const struct op_session_reader *find_reader(const struct made_session *m,
						   const struct session_format *format)
{
	op_auto_vec op_reader_vec readers = { 0 };

	ok(op_find_readers(m->path, &readers));
	op_vec_each(reader, &readers)
		if (!strcmp((*reader)->description, format->description))
			return *reader;
	return NULL;
}

/* Writes a fresh session in @format, and returns the reader that recognises it. */
static const struct op_session_reader *make(struct made_session *m,
					    const struct session_format *format)
{
	draw_samples(m, 1);
	format->write(m);

	const struct op_session_reader *reader = find_reader(m, format);

	assert_non_null(reader);
	return reader;
}

static struct op_profile load(const struct made_session *m, const struct op_session_reader *reader,
			      struct op_load_request request)
{
	struct op_profile profile;

	op_profile_init(&profile);
	ok(reader->load(m->path, &request, &profile));
	return profile;
}

/* The samples in the seconds from @since to before @until. */
static uint64_t written(const struct made_session *m, unsigned int since, unsigned int until)
{
	uint64_t count = 0;

	op_vec_each(s, &m->samples)
		count += s->second >= since && s->second < until ? s->count : 0;
	return count;
}

static uint64_t loaded(const struct op_profile *p)
{
	uint64_t count = 0;

	for (uint32_t i = 0; i < p->samples.n; i++)
		count += op_sample_at(p, i)->count;
	return count;
}

static bool is_frame(const struct op_profile *p, uint32_t index, const struct made_sample *s,
		     unsigned int level)
{
	const struct op_site *site = op_site_at(p, index);

	return site->offset == frame_offset(s, level) &&
	       !strcmp(p->images.v[site->image].ident.path,
		       image_paths[s->stack[level] % N_IMAGES]);
}

static uint64_t loaded_at_leaf(const struct op_profile *p, const struct made_sample *s)
{
	uint64_t count = 0;

	for (uint32_t i = 0; i < p->samples.n; i++)
		if (is_frame(p, op_sample_at(p, i)->site, s, s->depth - 1))
			count += op_sample_at(p, i)->count;
	return count;
}

static void loading_adds_every_sample_at_its_address(void **state)
{
	struct made_session *m = *state;

	for (const struct session_format *format = formats; format < FORMATS_END; format++) {
		const struct op_session_reader *reader = make(m, format);
		op_auto_profile struct op_profile p =
			load(m, reader, (struct op_load_request){ .root = "/r" });

		ok(reader->load(m->path, &(struct op_load_request){ .root = "/r" }, &p));
		assert_false(p.partial);
		assert_int_equal(loaded(&p), 2 * written(m, 0, N_SECONDS));
		assert_int_equal(p.images.n, N_IMAGES);
		op_vec_each(image, &p.images) {
			assert_string_equal(image->root, "/r");
			assert_int_equal(image->path_only, image->ident.id_kind == OP_ID_NONE);
		}
		op_vec_each(s, &m->samples) {
			uint64_t count = 0;

			op_vec_each(other, &m->samples)
				if (frame_offset(other, other->depth - 1) ==
				    frame_offset(s, s->depth - 1))
					count += other->count;
			assert_int_equal(loaded_at_leaf(&p, s), 2 * count);
		}
	}
}

static void a_summary_adds_what_loading_finds(void **state)
{
	struct made_session *m = *state;

	for (const struct session_format *format = formats; format < FORMATS_END; format++) {
		const struct op_session_reader *reader = make(m, format);
		struct op_session_summary summary = { .samples = 7 };

		ok(reader->summarise(m->path, &summary));
		assert_int_equal(summary.samples, 7 + written(m, 0, N_SECONDS));
		assert_true(summary.bytes && summary.end && !summary.live);
		assert_string_equal(summary.foreign_format ?: "", format->foreign_format ?: "");
		assert_string_equal(summary.host,
				    reader->traits & OP_NO_HOST ? "" : host_names[N_HOSTS - 1]);
	}
}

/* The count of the innermost call of @s, whether it was loaded as stacks or as arcs. */
static uint64_t loaded_calls(const struct op_profile *p, const struct made_sample *s)
{
	uint64_t count = 0;

	for (uint32_t i = 0; i < p->samples.n; i++) {
		const struct op_sample *sample = op_sample_at(p, i);

		if (sample->caller != OP_NONE && is_frame(p, sample->site, s, s->depth - 1) &&
		    is_frame(p, op_node_at(p, sample->caller)->site, s, s->depth - 2))
			count += sample->count;
	}
	op_vec_each(arc, &p->arcs)
		if (is_frame(p, arc->callee_site, s, s->depth - 1) &&
		    is_frame(p, arc->caller_site, s, s->depth - 2))
			count += arc->count;
	return count;
}

static void callers_come_on_request_in_the_form_that_the_traits_say(void **state)
{
	struct made_session *m = *state;

	for (const struct session_format *format = formats; format < FORMATS_END; format++) {
		const struct op_session_reader *reader = make(m, format);
		op_auto_profile struct op_profile flat =
			load(m, reader, (struct op_load_request){ 0 });
		op_auto_profile struct op_profile p =
			load(m, reader, (struct op_load_request){ .stacks = true });

		assert_int_equal(flat.nodes.n + flat.arcs.n, 0);
		assert_int_equal(reader->traits & OP_NO_STACKS ? p.nodes.n : p.arcs.n, 0);
		assert_int_equal(loaded(&p), loaded(&flat));
		op_vec_each(s, &m->samples) {
			uint64_t count = 0;

			if (s->depth < 2)
				continue;
			op_vec_each(other, &m->samples)
				if (other->depth >= 2 &&
				    frame_offset(other, other->depth - 1) ==
					    frame_offset(s, s->depth - 1) &&
				    frame_offset(other, other->depth - 2) ==
					    frame_offset(s, s->depth - 2))
					count += other->count;
			assert_int_equal(loaded_calls(&p, s), count);
		}
	}
}

/* Runs a query, and returns its number of samples, or the negated code of its error. */
static int64_t query_samples(const struct made_session *m, const char *words, uint32_t want)
{
	op_cleanup(op_query_deinit) struct op_query query = {
		.session_dir = op_format("%s", m->dir), .want = want, .merge = OP_MERGE_ALL
	};
	op_auto_result struct op_result *result = NULL;

	ok(op_words_split(&query.spec, words));

	struct op_error *err = op_query_run(&query, &result);
	int64_t answer = err ? -err->code : (int64_t)result->health.samples;

	op_error_destroy(err);
	return answer;
}

static void the_query_refuses_only_what_a_format_lacks(void **state)
{
	struct made_session *m = *state;

	for (const struct session_format *format = formats; format < FORMATS_END; format++) {
		uint32_t traits = make(m, format)->traits;
		int64_t all = (int64_t)written(m, 0, N_SECONDS);

		assert_int_equal(query_samples(m, "", 0), all);
		assert_int_equal(query_samples(m, "", OP_WANT_CALLS | OP_WANT_TIMES), all);
		assert_int_equal(query_samples(m, "", OP_WANT_STACKS),
				 traits & OP_NO_STACKS ? -ENOTSUP : all);
		assert_int_equal(query_samples(m, "", OP_WANT_TIMES),
				 traits & OP_NO_TIMES ? -ENOTSUP : all);
		assert_int_equal(query_samples(m, "since:@1767225602", 0),
				 traits & OP_NO_TIMES ? -ENOTSUP :
							(int64_t)written(m, 2, N_SECONDS));
		assert_int_equal(query_samples(m, "host:one", 0),
				 traits & OP_NO_HOST ? -ENODATA :
						       (int64_t)written(m, 0, SECONDS_PER_HOST));
	}
}

static void formats_in_one_directory_add_up(void **state)
{
	struct made_session *m = *state;

	draw_samples(m, 1);
	for (const struct session_format *format = formats; format < FORMATS_END; format++) {
		if (format->foreign_format)
			assert_null(find_reader(m, format));
		format->write(m);
	}
	assert_int_equal(query_samples(m, "", 0),
			 OP_ARRAY_SIZE(formats) * written(m, 0, N_SECONDS));
}

static void a_location_that_nobody_recognises_is_an_error(void **state)
{
	op_auto_vec op_reader_vec readers = { 0 };

	assert_true(op_failed(op_find_readers("/dev/null", &readers)));
	assert_int_equal(readers.n, 0);
}

/* nftw() passes no pointer to its callback. */
static struct {
	size_t prefix;
	const struct op_session_reader *reader;
	const struct op_archive_scope *scope;
} walk;

static int cut_files_of_first_image(const char *path, const struct stat *st, int kind,
				    struct FTW *at)
{
	if (kind == FTW_F && strstr(path, op_basename(image_paths[0]))) {
		assert_int_equal(truncate(path, st->st_size / 2), 0);
	}
	return 0;
}

static void count_warning(void *data, const struct op_error *warning)
{
	*(unsigned int *)data += !!strstr(warning->message, op_basename(image_paths[0]));
}

static void damage_is_a_warning_and_spares_the_other_images(void **state)
{
	struct made_session *m = *state;

	for (const struct session_format *format = formats; format < FORMATS_END; format++) {
		const struct op_session_reader *reader = make(m, format);
		op_auto_profile struct op_profile whole =
			load(m, reader, (struct op_load_request){ 0 });
		unsigned int warnings = 0;
		const struct op_notices notices = { .warn = count_warning, .data = &warnings };

		assert_int_equal(nftw(m->path, cut_files_of_first_image, 16, FTW_PHYS), 0);

		op_auto_profile struct op_profile p =
			load(m, reader, (struct op_load_request){ .notices = &notices });

		assert_true(p.partial && warnings && loaded(&p) < loaded(&whole));
		op_vec_each(s, &m->samples)
			if (leaf_of(s) % N_IMAGES)
				assert_int_equal(loaded_at_leaf(&p, s), loaded_at_leaf(&whole, s));
	}
}

static int remove_if_not_archived(const char *path, const struct stat *st, int kind, struct FTW *at)
{
	if (at->level && !walk.reader->archives_file(path + walk.prefix, walk.scope))
		ok(op_remove_tree(AT_FDCWD, path));
	return 0;
}

static bool is_first_image(const void *data, const char *path)
{
	return !strcmp(path, image_paths[0]);
}

static void an_archive_keeps_its_scope_and_drops_some_of_the_rest(void **state)
{
	struct made_session *m = *state;

	for (const struct session_format *format = formats; format < FORMATS_END; format++) {
		const struct op_session_reader *reader = make(m, format);
		const struct op_archive_scope scope = {
			.by_time = !(reader->traits & OP_NO_TIMES),
			.start = epoch_time(SECONDS_PER_HOST + 1) * OP_NS_PER_S,
			.end = epoch_time(N_SECONDS - 1) * OP_NS_PER_S,
			.has_image = is_first_image,
		};
		const struct op_load_request request = { .since = scope.by_time ? scope.start : 0 };
		op_auto_profile struct op_profile before = load(m, reader, request);

		walk.prefix = strlen(m->path) + 1;
		walk.reader = reader;
		walk.scope = &scope;
		assert_int_equal(nftw(m->path, remove_if_not_archived, 16, FTW_PHYS | FTW_DEPTH),
				 0);

		op_auto_profile struct op_profile after = load(m, reader, request);
		op_auto_profile struct op_profile left =
			load(m, reader, (struct op_load_request){ 0 });

		assert_false(after.partial);
		assert_in_range(loaded(&left), 1, written(m, 0, N_SECONDS) - 1);
		op_vec_each(s, &m->samples)
			if (leaf_of(s) % N_IMAGES == 0)
				assert_int_equal(loaded_at_leaf(&after, s),
						 loaded_at_leaf(&before, s));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		MADE_SESSION_TEST(loading_adds_every_sample_at_its_address),
		MADE_SESSION_TEST(a_summary_adds_what_loading_finds),
		MADE_SESSION_TEST(callers_come_on_request_in_the_form_that_the_traits_say),
		MADE_SESSION_TEST(the_query_refuses_only_what_a_format_lacks),
		MADE_SESSION_TEST(formats_in_one_directory_add_up),
		cmocka_unit_test(a_location_that_nobody_recognises_is_an_error),
		MADE_SESSION_TEST(damage_is_a_warning_and_spares_the_other_images),
		MADE_SESSION_TEST(an_archive_keeps_its_scope_and_drops_some_of_the_rest),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
