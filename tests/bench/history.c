// SPDX-License-Identifier: GPL-2.0-or-later
/* history FROM TO COPIES: writes the session FROM again as TO, once for every ten minutes before now. */
#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/store/read.h"
#include "libop/store/write.h"
#include "utils/common/cli.h"

#define SEGMENT_NS (600 * OP_NS_PER_S)
#define COMMIT_NS (10 * OP_NS_PER_S)

/* Everything is added in the same order, so it gets the same index as in @from. */
static struct op_error *copy_tables(struct op_profile *to, const struct op_profile *from)
{
	uint32_t index;

	op_vec_each(image, &from->images) {
		OP_TRY(op_profile_image(to, &image->ident, "", &index));
		op_vec_each(function, &image->functions)
			OP_TRY(op_profile_add_function(to, index, function));
	}
	for (uint32_t i = 0; i < from->contexts.n; i++)
		OP_TRY(op_profile_context(to, op_context_at(from, i), &index));
	for (uint32_t i = 0; i < from->sites.n; i++)
		OP_TRY(op_profile_site(to, op_site_at(from, i)->image, op_site_at(from, i)->offset,
				       &index));
	for (uint32_t i = 0; i < from->nodes.n; i++)
		OP_TRY(op_profile_node(to, op_node_at(from, i)->parent, op_node_at(from, i)->site,
				       &index));
	return NULL;
}

static struct op_error *write_segment(struct op_store *store, const struct op_profile *from,
				      uint64_t start)
{
	uint32_t commits = SEGMENT_NS / COMMIT_NS;

	OP_TRY(copy_tables(op_store_tables(store), from));
	for (uint32_t commit = 0; commit < commits; commit++, start += COMMIT_NS) {
		for (uint32_t i = commit; i < from->samples.n; i += commits) {
			struct op_sample sample = *op_sample_at(from, i);

			sample.time = start + i / commits * OP_NS_PER_S % COMMIT_NS;
			OP_TRY(op_profile_add_sample(op_store_tables(store), &sample));
		}
		OP_TRY(op_store_commit(store, start, start + COMMIT_NS - 1, commit == commits - 1));
	}
	return NULL;
}

static struct op_error *write_history(const char *from, const char *to, uint64_t copies)
{
	struct op_store_location place = { .samples = AT_FDCWD,
					   .session = to,
					   .shown = to,
					   .dir_mode = 0700,
					   .file_mode = 0600,
					   .group = (gid_t)-1 };
	op_cleanup(op_profile_deinit) struct op_profile profile;
	uint64_t end = op_clock_ns(CLOCK_REALTIME) / SEGMENT_NS * SEGMENT_NS;
	struct op_error *err = NULL;
	struct op_store *store;

	op_profile_init(&profile);
	OP_TRY(op_store_reader.load(from, &(struct op_load_request){ .stacks = true }, &profile));
	if (profile.origins.n != 1)
		return op_error_new(EINVAL, "record one", "%s is not a session of one run", from);
	op_profile_sort_functions(&profile);
	OP_TRY(op_store_create(&place, profile.origins.v, profile.events.v,
			       (uint32_t)profile.events.n, OP_NS_PER_S, &store));
	for (; copies && !err; copies--)
		err = write_segment(store, &profile, end - copies * SEGMENT_NS);
	op_store_destroy(store);
	return err;
}

int main(int argc, char **argv)
{
	uint64_t copies;

	if (argc != 4 || !op_parse_u64(argv[3], 10, &copies))
		return 2;
	return op_cli_status(write_history(argv[1], argv[2], copies));
}
