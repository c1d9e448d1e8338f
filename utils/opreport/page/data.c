// SPDX-License-Identifier: GPL-2.0-or-later
#include "utils/opreport/page/data.h"

#include "libop/query/sessions.h"
#include "utils/opreport/export/json_writer.h"
#include "utils/opreport/page/cells.h"
#include "utils/opreport/page/code.h"
#include "utils/opreport/page/load.h"
#include "utils/opreport/page/packed.h"

/* Times still get this many bytes when the names and the tree alone have used up the room. */
#define CELLS_ROOM_MIN (400 << 10)

static bool separates_threads(const struct op_profile *profile)
{
	op_vec_each(origin, &profile->origins)
		if (origin->flags & OP_SEPARATE_THREAD)
			return true;
	return false;
}

static bool is_live(const struct op_result *result)
{
	op_vec_each(session, &result->sessions) {
		op_auto_free char *dir = op_recording_dir(*session);

		if (dir)
			return true;
	}
	return false;
}

static op_must_check struct op_error *put_overview(struct op_buffer *b,
						   const struct op_page_result *page,
						   const struct op_page_groups *groups)
{
	const struct op_result *result = page->result;
	op_auto_slices struct op_slices slices = { 0 };

	op_json_profile(b, result);
	op_page_put_events(b, page->asked, result, page->measure);
	op_json_bool(b, "has_threads", separates_threads(&result->profile));
	op_json_bool(b, "live", is_live(result));
	op_json_number(b, "tick_ms", result->profile.tick / OP_NS_PER_MS);
	op_page_put_groups(b, groups);
	OP_TRY(op_slices_init(&slices, result));
	return op_page_put_load(b, &slices, groups);
}

struct op_error *op_page_put_overview(struct op_buffer *b, const struct op_page_result *page)
{
	op_cleanup(op_page_groups_deinit) struct op_page_groups groups = { 0 };

	OP_TRY(op_page_groups_init(&groups, page->result));
	op_json_open(b, NULL, "{");
	OP_TRY(put_overview(b, page, &groups));
	op_put_text(b, "}");
	return op_buffer_error(b);
}

/*
 * Encodes the tree in preorder. Each branch is two numbers: how many levels to go up from a child
 * of the previous branch, and its function.
 */
static void put_branches(struct op_buffer *b, const struct op_calltree *tree)
{
	uint32_t next = 0;

	op_put_text(b, ",\"branches\":\"");
	op_vec_each(branch, &tree->order) {
		op_put_packed(b, next - tree->depths.v[*branch]);
		op_put_packed(b, op_branch_at(tree, *branch)->function);
		next = tree->depths.v[*branch] + 1;
	}
	op_put_text(b, "\"");
}

static op_must_check struct op_error *put_pairs(struct op_buffer *b, struct op_calltree *tree)
{
	uint32_t caller, callee;

	op_put_text(b, ",\"pairs\":\"");
	op_vec_each(pair, &tree->sides[OP_SIDE_NEW]->pairs) {
		OP_TRY(op_calltree_pair(tree, pair, &caller, &callee));
		op_put_packed(b, caller);
		op_put_packed(b, callee);
		op_put_packed(b, pair->column);
		op_put_packed(b, pair->value);
	}
	op_put_text(b, "\"");
	return NULL;
}

static op_must_check struct op_error *put_functions(struct op_buffer *b,
						    const struct op_calltree *tree)
{
	op_cleanup(op_table_deinit) struct op_table images =
		OP_TABLE_INIT(const char *[2], 2 * sizeof(const char *));
	uint32_t image;

	op_json_open(b, "names", "[");
	op_table_each(const struct op_callee, function, &tree->functions)
		op_json_text(b, NULL, function->name);
	op_put_text(b, "],\"ids\":\"");
	op_table_each(const struct op_callee, function, &tree->functions)
		op_put_packed(b, op_page_function_id(function->symbol, function->name));
	op_put_text(b, "\",\"image_of\":\"");
	op_table_each(const struct op_callee, function, &tree->functions) {
		const struct op_symbol *symbol = function->symbol;
		const char *key[] = { function->image ?: "", symbol ? op_symbol_language(symbol) ?:
								      op_symbol_kind(symbol) :
								      "thread" };

		OP_TRY(op_table_intern(&images, key, &image));
		op_put_packed(b, image);
	}
	op_put_text(b, "\",\"images\":[");
	op_table_each(const char *, key, &images) {
		op_json_open(b, NULL, "{");
		op_json_text(b, "name", key[0]);
		op_json_text(b, "kind", key[1]);
		op_put_text(b, "}");
	}
	op_put_text(b, "]");
	return NULL;
}

struct op_error *op_page_put_profile(struct op_buffer *b, const struct op_page_result *page,
				     bool with_code, size_t room)
{
	const struct op_result *result = page->result;
	op_cleanup(op_page_groups_deinit) struct op_page_groups groups = { 0 };
	op_auto_calltree struct op_calltree tree = { 0 };
	size_t start = b->size;

	OP_TRY(op_page_groups_init(&groups, result));
	OP_TRY(op_calltree_init(&tree, result,
				result->profile.traits & OP_NO_THREAD_NAMES ? 0 :
									      OP_CALLTREE_THREADS));
	OP_TRY(op_calltree_order(&tree, NULL));
	op_json_open(b, NULL, "{");
	OP_TRY(put_overview(b, page, &groups));
	put_branches(b, &tree);
	OP_TRY(put_pairs(b, &tree));
	if (with_code)
		OP_TRY(op_page_put_hottest_code(b, &tree));
	OP_TRY(put_functions(b, &tree));
	room -= op_min(room, b->size - start);
	OP_TRY(op_page_put_cells(b, &tree, &groups, op_max(room, (size_t)CELLS_ROOM_MIN)));
	op_put_text(b, "}");
	return op_buffer_error(b);
}
