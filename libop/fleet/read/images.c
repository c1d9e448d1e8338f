// SPDX-License-Identifier: GPL-2.0-or-later
/* Loads the images of the selected segments, and the names and the code in them. */
#include <inttypes.h>

#include "libop/fleet/read/load.h"
#include "libop/profile/language.h"
#include "libop/store/fields.h"

/* The numbers that runtimes' functions get here lie above any that a daemon gives. */
#define FIRST_NUMBER (1ULL << 39)

/* A commit lists only what is new in its segment, so all the commits of those segments are needed. */
static void put_segments(struct op_fleet_load *load)
{
	struct op_fleet_client *client = &load->client;

	op_fleet_put_days(load);
	op_sql(client,
	       " AND minute >= toDateTime(%" PRIu64 ") AND minute <= toDateTime(%" PRIu64
	       ") AND segment GLOBAL IN (SELECT DISTINCT segment FROM commits WHERE kind = 0 AND %s)",
	       load->minutes.first - op_min(load->minutes.first, (uint64_t)OP_SEGMENT_SPAN_S),
	       op_min(load->minutes.last + OP_SEGMENT_SPAN_S, (uint64_t)UINT32_MAX),
	       load->commits.data);
}

static op_must_check struct op_error *fetch_images(struct op_fleet_load *load, bool *has_runtimes)
{
	struct op_fleet_client *client = &load->client;
	struct op_fleet_rows rows;

	op_sql(client,
	       "SELECT images.hash AS image, argMin(images.ident, (host, start_ns)) FROM commits ARRAY JOIN images WHERE ");
	put_segments(load);
	op_sql(client, " GROUP BY image ORDER BY min(start_ns), image");
	OP_TRY(op_fleet_select(client, &rows));
	while (op_fleet_next(&rows)) {
		struct op_fleet_link link = { .key = op_read_u64(&rows.r) };
		struct op_reader stored = op_read_column(&rows.r);
		struct op_ident ident;

		op_read_ident(&stored, &ident);
		if (stored.failed)
			continue;
		*has_runtimes |= ident.kind == OP_IMAGE_RUNTIME;
		OP_TRY(op_profile_image(load->profile, &ident, "", &link.index));
		OP_TRY(op_fleet_add_link(&load->images, link));
	}
	return op_fleet_rows_end(client, &rows);
}

/*
 * Reports take the lines of one name for several functions if one run had them all, and otherwise
 * for edits of one. So each set of lines that any run had goes into an image of its own, as if from
 * the @run'th run of its language.
 */
static op_must_check struct op_error *add_definitions(struct op_fleet_load *load, uint64_t key,
						      uint32_t language, uint32_t run,
						      struct op_reader lines)
{
	struct op_ident ident = load->profile->images.v[language].ident;
	char instance[16];

	snprintf(instance, sizeof(instance), "%" PRIu32, run);
	ident.instance = run ? instance : ident.instance;
	while (op_reader_left(&lines)) {
		struct op_fleet_link link = { .key = key,
					      .line = op_read_u32(&lines),
					      .start = (FIRST_NUMBER + load->definitions.n)
						       << OP_LINE_BITS };

		OP_TRY(op_profile_image(load->profile, &ident, "", &link.index));
		/* Where two sets share a line, the larger one comes first, and must stay whole. */
		if (!op_fleet_link_of(&load->definitions, link.key, link.line))
			OP_TRY(op_fleet_add_link(&load->definitions, link));
	}
	return NULL;
}

static op_must_check struct op_error *fetch_definitions(struct op_fleet_load *load)
{
	struct op_fleet_client *client = &load->client;
	struct op_fleet_rows rows;
	uint64_t previous = 0;
	uint32_t run = 0;

	op_sql(client,
	       "SELECT image, language, lines FROM (SELECT definitions.image AS image, any(definitions.language) AS language, "
	       "arraySort(groupUniqArray(definitions.line)) AS lines, min(start_ns) AS first "
	       "FROM commits ARRAY JOIN definitions WHERE ");
	put_segments(load);
	op_sql(client,
	       " GROUP BY definitions.run, image) GROUP BY image, language, lines ORDER BY image, length(lines) DESC, max(first), lines");
	OP_TRY(op_fleet_select(client, &rows));
	while (op_fleet_next(&rows)) {
		uint64_t key = op_read_u64(&rows.r);
		const struct op_fleet_link *language =
			op_fleet_link_of(&load->images, op_read_u64(&rows.r), 0);
		struct op_reader lines = op_read_array(&rows.r, 4);

		run = key == previous ? run + 1 : 0;
		previous = key;
		if (language &&
		    load->profile->images.v[language->index].ident.kind == OP_IMAGE_RUNTIME)
			OP_TRY(add_definitions(load, key, language->index, run, lines));
	}
	return op_fleet_rows_end(client, &rows);
}

struct op_error *op_fleet_load_images(struct op_fleet_load *load)
{
	bool has_runtimes = false;

	if (load->shown.grain == OP_GRAIN_TASK)
		return NULL;
	OP_TRY(fetch_images(load, &has_runtimes));
	return has_runtimes && load->shown.grain <= OP_GRAIN_FUNCTION ? fetch_definitions(load) :
									NULL;
}

struct op_error *op_fleet_any_site(struct op_fleet_load *load, uint32_t *site)
{
	if (load->all_images == OP_NONE)
		OP_TRY(op_profile_image(load->profile, &(struct op_ident){ .path = OP_ALL_IMAGES },
					"", &load->all_images));
	return op_profile_site(load->profile, load->all_images, 0, site);
}

struct op_error *op_fleet_site(struct op_fleet_load *load, struct op_fleet_frame frame,
			       uint32_t *site)
{
	struct op_fleet_link *link = op_fleet_link_of(&load->images, frame.image, 0);
	uint32_t unknown;

	if (link) {
		link->used = true;
		return op_profile_site(load->profile, link->index, frame.offset, site);
	}
	link = op_fleet_link_of(&load->definitions, frame.image, frame.offset >> OP_LINE_BITS);
	if (link)
		return op_profile_site(load->profile, link->index,
				       link->start | op_runtime_line(frame.offset), site);
	load->lacks_rows = true;
	OP_TRY(op_profile_image(load->profile, &(struct op_ident){ .path = "[unknown]" }, "",
				&unknown));
	return op_profile_site(load->profile, unknown, 0, site);
}

static op_must_check struct op_error *read_function(struct op_fleet_load *load, struct op_reader *r)
{
	uint64_t key = op_read_u64(r);
	struct op_function function = { .start = op_read_u64(r) };
	const struct op_fleet_link *link = op_fleet_link_of(&load->images, key, 0);

	function.size = op_read_u64(r);
	function.name = op_read_pooled(r, &load->profile->strings);
	function.name = *function.name ? function.name : NULL;
	function.file = op_read_pooled(r, &load->profile->strings);
	if (!link) {
		link = op_fleet_link_of(&load->definitions, key, function.start >> OP_LINE_BITS);
		if (!link)
			return NULL;
		function.line = (uint32_t)link->line;
		function.start = link->start;
	}
	return op_profile_add_function(load->profile, link->index, &function);
}

static op_must_check struct op_error *read_code(struct op_fleet_load *load, struct op_reader *r)
{
	const struct op_fleet_link *link = op_fleet_link_of(&load->images, op_read_u64(r), 0);
	uint64_t start = op_read_u64(r);
	struct op_reader bytes = op_read_column(r);

	return link && bytes.size ? op_profile_add_code(load->profile, link->index, start,
							bytes.data, bytes.size) :
				    NULL;
}

static op_must_check struct op_error *fetch_for_images(
	struct op_fleet_load *load, const char *select, const op_number_vec *keys,
	op_must_check struct op_error *(*read_row)(struct op_fleet_load *, struct op_reader *))
{
	struct op_fleet_client *client = &load->client;
	struct op_fleet_rows rows;

	if (!keys->n)
		return NULL;
	op_sql(client, "%s WHERE ", select);
	op_fleet_put_days(load);
	op_sql(client, " AND image IN (");
	op_put_numbers(&client->sql, keys->v, keys->n);
	op_sql(client, ")");
	OP_TRY(op_fleet_select(client, &rows));
	while (op_fleet_next(&rows))
		OP_TRY(read_row(load, &rows.r));
	return op_fleet_rows_end(client, &rows);
}

struct op_error *op_fleet_load_names(struct op_fleet_load *load)
{
	op_auto_vec op_number_vec keys = { 0 };

	if (load->shown.grain > OP_GRAIN_FUNCTION)
		return NULL;
	op_table_each(const struct op_fleet_link, link, &load->images)
		if (link->used)
			OP_TRY(op_vec_push(&keys, link->key));
	if (load->shown.grain == OP_GRAIN_ADDRESS)
		OP_TRY(fetch_for_images(load, "SELECT DISTINCT image, start, bytes FROM code",
					&keys, read_code));
	op_table_each(const struct op_fleet_link, link, &load->definitions)
		OP_TRY(op_vec_push(&keys, link->key));
	return fetch_for_images(load,
				"SELECT DISTINCT image, start, size, name, file FROM functions",
				&keys, read_function);
}
