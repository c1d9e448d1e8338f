// SPDX-License-Identifier: GPL-2.0-or-later
#include "utils/opreport/page/groups.h"

#include "utils/opreport/export/json_writer.h"

enum thread_state {
	RUNNING,
	ASLEEP,
	RUNNABLE
};

struct page_group {
	const char *facets[OP_FACETS];
	uint32_t tid, state, column, side;
};

static enum thread_state state_of(const struct op_profile *profile,
				  const struct op_context *context)
{
	if (profile->events.v[context->event].kind != OP_EVENT_OFF_CPU)
		return RUNNING;
	return context->tag == OP_OFF_CPU_RUNNABLE ? RUNNABLE : ASLEEP;
}

static op_must_check struct op_error *add_side(struct op_page_groups *groups, enum op_side side,
					       const struct op_result *result)
{
	const struct op_profile *profile = &result->profile;
	char label[OP_LABEL_SIZE];

	OP_TRY(op_vec_resize(&groups->by_context[side], profile->contexts.n));
	op_vec_each(entry, &result->entries) {
		uint32_t *known = &groups->by_context[side].v[entry->context];

		if (*known)
			continue;

		const struct op_context *context = op_context_at(profile, entry->context);
		struct page_group group = { .tid = context->tid,
					    .state = state_of(profile, context),
					    .column = entry->column,
					    .side = side };

		for (enum op_facet facet = 0; facet < OP_FACETS; facet++) {
			group.facets[facet] = op_strings_add(
				&groups->names, op_facet_of(profile, context, facet, label));
			OP_TRY_ALLOC(group.facets[facet]);
		}
		OP_TRY(op_table_intern(&groups->table, &group, known));
		++*known;
	}
	return NULL;
}

struct op_error *op_page_groups_init(struct op_page_groups *groups, const struct op_result *result)
{
	groups->table = OP_TABLE_INIT(struct page_group, sizeof(struct page_group));
	OP_TRY(add_side(groups, OP_SIDE_NEW, result));
	return result->old ? add_side(groups, OP_SIDE_OLD, result->old) : NULL;
}

void op_page_groups_deinit(struct op_page_groups *groups)
{
	op_table_deinit(&groups->table);
	op_strings_deinit(&groups->names);
	for (int side = 0; side < OP_SIDES; side++)
		op_vec_deinit(&groups->by_context[side]);
}

void op_page_put_groups(struct op_buffer *b, const struct op_page_groups *groups)
{
	op_json_open(b, "groups", "[");
	op_table_each(const struct page_group, group, &groups->table) {
		op_json_open(b, NULL, "{");
		for (enum op_facet facet = 0; facet < OP_FACETS; facet++)
			if (*group->facets[facet])
				op_json_text(b, op_facet_name(facet), group->facets[facet]);
		if (group->tid != OP_NONE)
			op_json_number(b, "tid", group->tid);
		op_json_number(b, "state", group->state);
		op_json_number(b, "event", group->column);
		op_json_number(b, "side", group->side);
		op_put_text(b, "}");
	}
	op_put_text(b, "]");
}
