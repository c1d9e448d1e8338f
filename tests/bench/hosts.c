// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * hosts FROM TO HOST END SEGMENTS PERCENT: writes as TO the session of the generated host number
 * HOST, in SEGMENTS of ten minutes that end a little before the second END. Each has a random PERCENT
 * of the rows of the session FROM, in their order but from a random start. As on a real host, the
 * kernel's boot and the runs of runtimes are its own.
 */
#include "libop/base/file.h"
#include "libop/base/search.h"
#include "libop/base/text.h"
#include "libop/store/read.h"
#include "libop/store/write.h"
#include "utils/common/cli.h"

#define SEGMENT_S 600
#define COMMIT_S 10

struct generator {
	struct op_profile from;
	struct op_store *store;
	uint64_t host, percent;
	char name[32];
	OP_VEC(struct op_sample) rows;
	OP_VEC(uint32_t) sites, nodes; /* the index in the segment, plus 1 */
	struct op_table saved; /* the functions that the segment has */
};

static struct op_error *copy_site(struct generator *g, uint32_t from, uint32_t *to)
{
	struct op_profile *tables = op_store_tables(g->store);
	const struct op_site *site = op_site_at(&g->from, from);
	const struct op_function *function =
		op_profile_function(&g->from.images.v[site->image], site->offset);
	struct op_ident ident = g->from.images.v[site->image].ident;
	uint32_t image;
	bool added;

	*to = g->sites.v[from] - 1;
	if (*to != OP_NONE)
		return NULL;
	if (ident.id_kind == OP_ID_INSTANCE)
		memcpy(ident.id, &g->host, 2);
	if (op_image_kind_is_kernel(ident.kind))
		ident.instance = g->name;
	OP_TRY(op_profile_image(tables, &ident, "", &image));
	OP_TRY_ALLOC(op_table_put(&g->saved, &function, &added));
	if (function && added)
		OP_TRY(op_profile_add_function(tables, image, function));
	OP_TRY(op_profile_site(tables, image, site->offset, to));
	g->sites.v[from] = *to + 1;
	return NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static struct op_error *copy_node(struct generator *g, uint32_t from, uint32_t *to)
{
	uint32_t parent, site;

	*to = from == OP_NONE ? OP_NONE : g->nodes.v[from] - 1;
	if (from == OP_NONE || *to != OP_NONE)
		return NULL;
	OP_TRY(copy_node(g, op_node_at(&g->from, from)->parent, &parent));
	OP_TRY(copy_site(g, op_node_at(&g->from, from)->site, &site));
	OP_TRY(op_profile_node(op_store_tables(g->store), parent, site, to));
	g->nodes.v[from] = *to + 1;
	return NULL;
}

static struct op_error *copy_sample(struct generator *g, struct op_sample sample)
{
	struct op_profile *tables = op_store_tables(g->store);

	OP_TRY(op_profile_context(tables, op_context_at(&g->from, sample.context),
				  &sample.context));
	OP_TRY(copy_node(g, sample.caller, &sample.caller));
	OP_TRY(copy_site(g, sample.site, &sample.site));
	return op_profile_add_sample(tables, &sample);
}

static struct op_error *write_segment(struct generator *g, uint64_t start_s)
{
	size_t next = (size_t)random() % g->rows.n;
	uint64_t second = 0;

	g->sites.n = g->nodes.n = 0;
	op_table_clear(&g->saved);
	OP_TRY(op_vec_resize(&g->sites, g->from.sites.n));
	OP_TRY(op_vec_resize(&g->nodes, g->from.nodes.n));
	for (uint64_t end = COMMIT_S; end <= SEGMENT_S; end += COMMIT_S) {
		while (second < end) {
			struct op_sample sample = g->rows.v[next];

			next = (next + 1) % g->rows.n;

			bool ends_second =
				g->rows.v[next].time / OP_NS_PER_S != sample.time / OP_NS_PER_S;

			sample.time = (start_s + second) * OP_NS_PER_S;
			second += ends_second;
			if ((uint64_t)random() % 100 < g->percent)
				OP_TRY(copy_sample(g, sample));
		}
		op_store_tables(g->store)->stats.n[OP_STAT_RECORDED_NS] = COMMIT_S * OP_NS_PER_S;
		OP_TRY(op_store_commit(g->store, (start_s + end - COMMIT_S) * OP_NS_PER_S,
				       (start_s + end) * OP_NS_PER_S - 1, end == SEGMENT_S));
	}
	return NULL;
}

OP_DEFINE_ORDER(by_time, struct op_sample, op_cmp(a->time, b->time))

static struct op_error *generate(struct generator *g, const char *from, const char *to,
				 uint64_t end_s, uint64_t segments)
{
	struct op_store_location place = { .samples = AT_FDCWD,
					   .session = to,
					   .shown = to,
					   .dir_mode = 0700,
					   .file_mode = 0600,
					   .group = (gid_t)-1 };

	op_profile_init(&g->from);
	g->saved = OP_TABLE_INIT(const void *, sizeof(const void *));
	OP_TRY(op_store_reader.load(
		from, &(struct op_load_request){ .stacks = true, .times = true }, &g->from));
	if (g->from.origins.n != 1 || g->from.end - g->from.start < 2 * OP_NS_PER_S)
		return op_error_new(EINVAL, "record one", "%s is not one run of some seconds",
				    from);
	op_profile_sort_functions(&g->from);
	op_table_each(const struct op_sample, sample, &g->from.samples)
		OP_TRY(op_vec_push(&g->rows, *sample));
	op_vec_sort(&g->rows, by_time);
	snprintf(g->name, sizeof(g->name), "host%03u", (unsigned int)g->host);
	g->from.origins.v->host = g->name;
	srandom((unsigned int)g->host + 1);
	end_s -= (uint64_t)random() % SEGMENT_S;
	OP_TRY(op_store_create(&place, g->from.origins.v, g->from.events.v,
			       (uint32_t)g->from.events.n, OP_NS_PER_S, &g->store));
	for (; segments; segments--)
		OP_TRY(write_segment(g, end_s - segments * SEGMENT_S));
	return NULL;
}

int main(int argc, char **argv)
{
	static struct generator g;
	uint64_t end, segments;

	if (argc != 7 || !op_parse_u64(argv[3], 10, &g.host) || !op_parse_u64(argv[4], 10, &end) ||
	    !op_parse_u64(argv[5], 10, &segments) || !op_parse_u64(argv[6], 10, &g.percent))
		return 2;
	return op_cli_status(generate(&g, argv[1], argv[2], end, segments));
}
