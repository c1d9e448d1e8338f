// SPDX-License-Identifier: GPL-2.0-or-later
/* Folded stacks: "thread;outermost;...;leaf COUNT", sorted, with equal lines summed. */
#include <inttypes.h>

#include "libop/base/text.h"
#include "utils/report.h"

/* A tree of names. Its roots are the threads. */
struct node {
	const char *name;
	uint32_t parent, kernel;
	uint64_t value;
};

/* Where a frame is, under one thread's name. */
struct place {
	uint32_t root, frame;
	uint32_t node;
};

struct tree {
	const struct op_result *result;
	struct op_table nodes, places;
	OP_VEC(uint32_t) pending;
	OP_VEC(uint32_t) sorted; /* by parent, then by name */
	OP_VEC(uint32_t) children; /* by node: where they start in @sorted, plus 1; else 0 */
	OP_VEC(struct level {
		uint32_t next; /* in @sorted */
		size_t length; /* of the line up to this level */
	}) levels;
};

static void tree_deinit(struct tree *t)
{
	op_table_deinit(&t->nodes);
	op_table_deinit(&t->places);
	op_vec_deinit(&t->pending);
	op_vec_deinit(&t->sorted);
	op_vec_deinit(&t->children);
	op_vec_deinit(&t->levels);
}

static struct node *node_at(const struct tree *t, uint32_t index)
{
	return op_table_at(&t->nodes, index);
}

static struct op_error *add_entry(struct tree *t, const struct op_entry *entry)
{
	const struct op_context *context = op_context_at(&t->result->profile, entry->context);
	struct node thread = { *context->comm ? context->comm : "[unknown]", OP_NONE, false, 0 };
	struct place key = { .frame = entry->frame };
	uint32_t known = OP_NONE;

	OP_TRY(op_table_intern(&t->nodes, &thread, &key.root));
	while (key.frame != OP_NONE && (known = op_table_find(&t->places, &key)) == OP_NONE) {
		OP_TRY(op_vec_push(&t->pending, key.frame));
		key.frame = op_frame_at(t->result, key.frame)->parent;
	}
	key.node = known == OP_NONE ? key.root :
				      ((struct place *)op_table_at(&t->places, known))->node;
	while (t->pending.n) {
		key.frame = t->pending.v[--t->pending.n];

		const struct op_symbol *symbol =
			&t->result->symbols.v[op_frame_at(t->result, key.frame)->symbol];
		struct node node = { symbol->name, key.node, symbol->flags & OP_SYMBOL_KERNEL, 0 };
		struct place *place = op_table_put(&t->places, &key, NULL);

		OP_TRY(place ? op_table_intern(&t->nodes, &node, &place->node) : op_error_nomem());
		key.node = place->node;
	}
	node_at(t, key.node)->value += entry->value;
	return NULL;
}

static int compare_nodes(const void *left, const void *right, void *tree)
{
	const struct node *a = node_at(tree, *(const uint32_t *)left);
	const struct node *b = node_at(tree, *(const uint32_t *)right);

	/* OP_NONE wraps round to 0, so the threads come first. */
	return op_cmp(a->parent + 1, b->parent + 1) ?:
		       strcmp(a->name, b->name)	    ?:
						      op_cmp(a->kernel, b->kernel);
}

static struct op_error *sort_tree(struct tree *t)
{
	OP_TRY(op_vec_resize(&t->sorted, t->nodes.n));
	OP_TRY(op_vec_resize(&t->children, t->nodes.n));
	for (uint32_t i = 0; i < t->nodes.n; i++)
		t->sorted.v[i] = i;
	qsort_r(t->sorted.v, t->sorted.n, sizeof(uint32_t), compare_nodes, t);
	for (uint32_t i = t->nodes.n; i > 0 && node_at(t, t->sorted.v[i - 1])->parent != OP_NONE;
	     i--)
		t->children.v[node_at(t, t->sorted.v[i - 1])->parent] = i;
	return NULL;
}

/* Depth first, so that a line shares its start with the one before it. */
static struct op_error *write_tree(struct tree *t, FILE *out)
{
	op_auto_buffer struct op_buffer line = { 0 };

	OP_TRY(op_vec_push(&t->levels, (struct level){ 0, 0 }));
	while (t->levels.n) {
		struct level *level = &t->levels.v[t->levels.n - 1];
		uint32_t index = t->sorted.v[level->next++];
		const struct node *node = node_at(t, index);

		op_buffer_cut(&line, level->length);
		if (level->next == t->sorted.n ||
		    node_at(t, t->sorted.v[level->next])->parent != node->parent)
			t->levels.n--;
		op_put_text(&line, node->parent == OP_NONE ? "" : ";");
		op_put_printable(&line, node->name, ";");
		op_put_text(&line, node->kernel ? "_[k]" : "");
		OP_TRY(op_buffer_error(&line));
		if (node->value) {
			fwrite(line.data, 1, line.size, out);
			fprintf(out, " %" PRIu64 "\n", node->value);
		}
		if (t->children.v[index])
			OP_TRY(op_vec_push(&t->levels,
					   (struct level){ t->children.v[index] - 1, line.size }));
	}
	return NULL;
}

struct op_error *op_report_folded(const struct op_report *report)
{
	op_cleanup(tree_deinit) struct tree t = {
		.result = report->result,
		.nodes = OP_TABLE_INIT(struct node, offsetof(struct node, value)),
		.places = OP_TABLE_INIT(struct place, offsetof(struct place, node)),
	};
	uint32_t column = op_report_one_column(report);

	op_vec_each(entry, &report->result->entries)
		if (entry->column == column)
			OP_TRY(add_entry(&t, entry));
	if (!t.nodes.n)
		return NULL;
	OP_TRY(sort_tree(&t));
	return write_tree(&t, report->out);
}
