// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Property tests of the query. Each runs random queries on random sessions, and compares one view
 * of the result with a naive sum over the samples that were written.
 */
#include <inttypes.h>

#include "libop/query/calltree.h"
#include "libop/query/rows.h"
#include "tests/unit/made_session.h"

enum {
	SESSIONS = 6,
	QUERIES = 40, /* on each session */
	TRUNCATED = N_FUNCTIONS, /* the model's number for the mark "[truncated]" */
	ANY = -1
};

/* The conditions that a query can have. Each takes a number, or ANY if it is absent. */
enum condition {
	IN_APP,
	IN_THREAD,
	IN_PROCESS,
	ON_CPU,
	OF_EVENT,
	ON_HOST,
	IN_IMAGE,
	NOT_IN_IMAGE,
	SINCE,
	UNTIL,
	FOCUS,
	IGNORE,
	NOT_IN_FUNCTION,
	CONDITIONS
};

struct trial {
	struct made_session *session;
	int is[CONDITIONS];
	struct op_query query;
	struct op_result *result;
};

/* A stack as the views show it: under the mark, if it is truncated. */
struct shown_stack {
	unsigned int n, functions[DEPTH_MAX + 1];
};

/* The model. */

static struct shown_stack shown(const struct made_sample *s)
{
	struct shown_stack stack = { .n = s->truncated, .functions = { TRUNCATED } };

	for (unsigned int level = 0; level < s->depth; level++)
		stack.functions[stack.n++] = s->stack[level];
	return stack;
}

static const char *name_of(unsigned int function)
{
	return function == TRUNCATED ? "[truncated]" : function_names[function];
}

static unsigned int number_of(const char *name)
{
	unsigned int function = 0;

	while (function < TRUNCATED && strcmp(name, name_of(function)) != 0)
		function++;
	assert_string_equal(name, name_of(function));
	return function;
}

static bool has_function(const struct made_sample *s, unsigned int function)
{
	struct shown_stack stack = shown(s);

	for (unsigned int i = 0; i < stack.n; i++)
		if (stack.functions[i] == function)
			return true;
	return false;
}

static bool has_call(const struct made_sample *s, unsigned int caller, unsigned int callee)
{
	struct shown_stack stack = shown(s);

	for (unsigned int i = 1; i < stack.n; i++)
		if (stack.functions[i - 1] == caller && stack.functions[i] == callee)
			return true;
	return false;
}

static bool meets(const struct made_sample *s, enum condition condition, unsigned int value)
{
	const bool met[CONDITIONS] = {
		[IN_APP] = s->app == value,
		[IN_THREAD] = s->thread == value,
		[IN_PROCESS] = s->app == value,
		[ON_CPU] = s->cpu == value,
		[OF_EVENT] = s->event == value,
		[ON_HOST] = s->second / SECONDS_PER_HOST == value,
		[IN_IMAGE] = leaf_of(s) % N_IMAGES == value,
		[NOT_IN_IMAGE] = leaf_of(s) % N_IMAGES != value,
		[SINCE] = s->second >= value,
		[UNTIL] = s->second < value,
		[FOCUS] = has_function(s, value),
		[IGNORE] = !has_function(s, value),
		[NOT_IN_FUNCTION] = leaf_of(s) != value,
	};

	return met[condition];
}

static bool is_selected(const struct trial *t, const struct made_sample *s)
{
	for (enum condition condition = 0; condition < CONDITIONS; condition++)
		if (t->is[condition] != ANY && !meets(s, condition, (unsigned int)t->is[condition]))
			return false;
	return true;
}

/* What the sample adds to a column of the result. */
static uint64_t worth(const struct trial *t, const struct made_sample *s, size_t index)
{
	const struct op_column *column = &t->result->columns.v[index];
	uint32_t merge = t->query.merge;
	uint32_t tgid = merge & OP_MERGE_TGID ? OP_NONE : tgid_of(s);
	uint32_t tid = merge & (OP_MERGE_TGID | OP_MERGE_TID) ? OP_NONE : tgid_of(s) + s->thread;
	uint32_t cpu = merge & OP_MERGE_CPU ? OP_NONE : s->cpu;

	if (column->tgid != tgid || column->tid != tid || column->cpu != cpu ||
	    strcmp(column->event->name, made_events[s->event].name) != 0)
		return 0;
	return is_selected(t, s) ? s->count : 0;
}

/* Whether the sample's frames in @function are listed under @owner. */
static bool is_under(const struct trial *t, const struct made_sample *s, unsigned int function,
		     const char *owner)
{
	bool by_app = (t->session->separated || function == TRUNCATED) &&
		      !(t->query.merge & OP_MERGE_LIB);
	const char *image = function == TRUNCATED ? "[none]" : image_paths[function % N_IMAGES];

	return !strcmp(owner, by_app ? app_paths[s->app] : image);
}

/* The sum in a column of the selected samples @s for which @condition holds. */
#define naive_sum(t, column, s, condition)                       \
	({                                                       \
		uint64_t sum = 0;                                \
		op_vec_each(s, &(t)->session->samples) {         \
			uint64_t value = worth(t, s, column);    \
			sum += value && (condition) ? value : 0; \
		}                                                \
		sum;                                             \
	})

/* Random queries. */

static void add_word(struct trial *t, enum condition condition, const char *tag,
		     const char *const *names)
{
	char word[64];

	if (t->is[condition] == ANY)
		return;
	snprintf(word, sizeof(word), "%s%s", tag, names[t->is[condition]]);
	ok(op_words_add(&t->query.spec, word));
}

static void add_time(struct trial *t, enum condition condition, const char *tag)
{
	char word[64];

	if (t->is[condition] == ANY)
		return;
	snprintf(word, sizeof(word), "%s@%" PRIu64, tag,
		 epoch_time((unsigned int)t->is[condition]));
	ok(op_words_add(&t->query.spec, word));
}

static void draw_query(struct trial *t, uint32_t want)
{
	static const unsigned int choices[CONDITIONS] = {
		[IN_APP] = N_APPS,
		[IN_THREAD] = N_THREADS,
		[IN_PROCESS] = N_APPS,
		[ON_CPU] = N_CPUS,
		[OF_EVENT] = N_EVENTS,
		[ON_HOST] = N_HOSTS,
		[IN_IMAGE] = N_IMAGES,
		[NOT_IN_IMAGE] = N_IMAGES,
		[SINCE] = N_SECONDS,
		[UNTIL] = N_SECONDS,
		[FOCUS] = N_FUNCTIONS,
		[IGNORE] = N_FUNCTIONS,
		[NOT_IN_FUNCTION] = N_FUNCTIONS,
	};
	struct made_session *m = t->session;

	for (enum condition condition = 0; condition < CONDITIONS; condition++)
		t->is[condition] = pick(m, 8) ? ANY : (int)pick(m, choices[condition]);
	if (t->is[UNTIL] <= t->is[SINCE])
		t->is[UNTIL] = ANY;
	t->query = (struct op_query){
		.session_dir = strdup(m->dir),
		.want = want | OP_WANT_ANY_COLUMNS | OP_WANT_EMPTY,
		.merge = pick(m, OP_MERGE_ALL + 1),
	};
	/* Neither of these may change any sum. */
	t->query.want |= pick(m, 2) ? OP_WANT_TIMES : 0;
	t->query.want |= pick(m, 2) ? OP_WANT_CALL_SITES : 0;
	add_word(t, IN_APP, "app:", (const char *[]){ "/none/app0", "app1", "*2" });
	add_word(t, IN_THREAD, "comm:", thread_names);
	add_word(t, IN_PROCESS, "tgid:", (const char *[]){ "100", "7,200", "0x12c" });
	add_word(t, ON_CPU, "cpu:", (const char *[]){ "0", "1" });
	add_word(t, OF_EVENT, "event:", (const char *[]){ "TIMER", "MISSES" });
	add_word(t, ON_HOST, "host:", host_names);
	add_word(t, IN_IMAGE, "lib-image:", image_paths);
	add_word(t, NOT_IN_IMAGE, "image-exclude:", image_paths);
	add_time(t, SINCE, "since:");
	add_time(t, UNTIL, "until:");
	if (t->is[FOCUS] != ANY)
		t->query.focus = op_format("^%s$", function_names[t->is[FOCUS]]);
	if (t->is[IGNORE] != ANY)
		t->query.ignore = op_format("^%s$", function_names[t->is[IGNORE]]);
	if (t->is[NOT_IN_FUNCTION] != ANY)
		ok(op_words_add(&t->query.exclude_symbols, function_names[t->is[NOT_IN_FUNCTION]]));
}

static void run_trials(struct made_session *m, uint32_t want, void (*check)(const struct trial *t))
{
	unsigned int with_samples = 0;

	for (unsigned int seed = 1; seed <= SESSIONS; seed++) {
		draw_samples(m, seed);
		write_store(m);
		for (int i = 0; i < QUERIES; i++) {
			struct trial t = { .session = m };

			draw_query(&t, want);
			ok(op_query_run(&t.query, &t.result));
			check(&t);
			with_samples += t.result->entries.n > 0;
			op_result_destroy(t.result);
			op_query_deinit(&t.query);
		}
	}
	/* An empty result has no rows to compare, so most must not be empty. */
	assert_true(with_samples > SESSIONS * QUERIES / 2);
}

/* The properties. */

static void check_totals(const struct trial *t)
{
	uint64_t all = 0, truncated = 0, in_columns = 0;

	op_vec_each(s, &t->session->samples) {
		all += is_selected(t, s) ? s->count : 0;
		truncated += is_selected(t, s) && s->truncated ? s->count : 0;
	}
	for (uint32_t column = 0; column < t->result->columns.n; column++) {
		assert_int_equal(t->result->columns.v[column].total, naive_sum(t, column, s, true));
		in_columns += t->result->columns.v[column].total;
	}
	assert_int_equal(in_columns, all);
	assert_int_equal(t->result->health.samples, all);
	assert_int_equal(t->result->health.truncated, truncated);
	assert_int_equal(t->result->health.complete, all - truncated);
}

static void totals_are_those_of_the_selected_samples(void **state)
{
	run_trials(*state, 0, check_totals);
	run_trials(*state, OP_WANT_STACKS, check_totals);
}

/* With every row right, this shows that none is missing or there twice. */
static void assert_rows_cover_all(const struct trial *t, const struct op_rows *rows)
{
	for (uint32_t column = 0; column < t->result->columns.n; column++)
		assert_int_equal(rows->totals[column], naive_sum(t, column, s, true));
}

static void check_apps_and_images(const struct trial *t)
{
	op_auto_rows struct op_rows apps = { 0 }, images = { 0 };

	ok(op_rows_by_app(t->result, &apps));
	ok(op_rows_by_image(t->result, &images));
	for (uint32_t column = 0; column < t->result->columns.n; column++) {
		op_vec_each(row, &apps)
			assert_int_equal(
				(*row)->self[column],
				naive_sum(t, column, s, is_under(t, s, leaf_of(s), (*row)->app)));
		op_vec_each(row, &images)
			assert_int_equal(
				(*row)->self[column],
				naive_sum(t, column, s,
					  is_under(t, s, leaf_of(s), (*row)->app) &&
						  !strcmp((*row)->image->name,
							  image_paths[leaf_of(s) % N_IMAGES])));
	}
	assert_rows_cover_all(t, &apps);
	assert_rows_cover_all(t, &images);
}

static void rows_by_application_and_image_match(void **state)
{
	run_trials(*state, 0, check_apps_and_images);
}

static bool ends_in(const struct trial *t, const struct made_sample *s, const struct op_row *row)
{
	return !strcmp(name_of(leaf_of(s)), row->symbol->name) &&
	       is_under(t, s, leaf_of(s), row->app);
}

static void check_symbols(const struct trial *t)
{
	op_auto_rows struct op_rows rows = { 0 };

	ok(op_rows_by_symbol(t->result, OP_ROWS_ADDRESSES, &rows));
	op_rows_sort(&rows, &(struct op_order){ 0 });
	for (size_t i = 0; i < rows.n; i++) {
		const struct op_row *row = rows.v[i];

		assert_true(!i || rows.v[i - 1]->self[0] >= row->self[0]);
		for (uint32_t column = 0; column < t->result->columns.n; column++) {
			uint64_t in_addresses = 0;

			assert_int_equal(row->self[column],
					 naive_sum(t, column, s, ends_in(t, s, row)));
			for (const struct op_address *a = row->addresses;
			     a < row->addresses + row->n_addresses; a++) {
				assert_int_equal(
					a->self[column],
					naive_sum(t, column, s,
						  frame_offset(s, s->depth - 1) == a->offset &&
							  ends_in(t, s, row)));
				in_addresses += a->self[column];
			}
			assert_int_equal(in_addresses, row->self[column]);
		}
	}
	assert_rows_cover_all(t, &rows);
}

static void rows_by_symbol_and_address_match(void **state)
{
	run_trials(*state, OP_WANT_SYMBOLS, check_symbols);
}

static uint64_t calls_between(const struct trial *t, uint32_t column, const struct op_row *caller,
			      const struct op_row *callee)
{
	unsigned int from = number_of(caller->symbol->name), to = number_of(callee->symbol->name);

	return naive_sum(t, column, s,
			 has_call(s, from, to) && is_under(t, s, from, caller->app) &&
				 is_under(t, s, to, callee->app));
}

static uint64_t listed_value(const struct op_call *calls, size_t n, const struct op_row *other,
			     uint32_t column)
{
	uint64_t value = 0;

	for (size_t i = 0; i < n; i++)
		value += calls[i].row == other ? calls[i].value[column] : 0;
	return value;
}

static void check_call_graph(const struct trial *t)
{
	op_auto_rows struct op_rows rows = { 0 };

	ok(op_rows_by_symbol(t->result, OP_ROWS_INCLUSIVE | OP_ROWS_CALLS, &rows));
	assert_rows_cover_all(t, &rows);
	for (uint32_t column = 0; column < t->result->columns.n; column++) {
		uint64_t by_function[N_FUNCTIONS + 1] = { 0 };

		op_vec_each(it, &rows) {
			const struct op_row *row = *it;
			unsigned int function = number_of(row->symbol->name);

			assert_int_equal(row->self[column],
					 naive_sum(t, column, s, ends_in(t, s, row)));
			assert_int_equal(row->total[column],
					 naive_sum(t, column, s,
						   has_function(s, function) &&
							   is_under(t, s, function, row->app)));
			by_function[function] += row->total[column];
			op_vec_each(other, &rows) {
				uint64_t calls = calls_between(t, column, row, *other);

				assert_int_equal(
					listed_value(row->callees, row->n_callees, *other, column),
					calls);
				assert_int_equal(listed_value((*other)->callers,
							      (*other)->n_callers, row, column),
						 calls);
			}
		}
		/* A function that is only a caller must have its rows too, unless it is excluded. */
		for (unsigned int function = 0; function <= TRUNCATED; function++)
			if ((int)function != t->is[NOT_IN_FUNCTION])
				assert_int_equal(
					by_function[function],
					naive_sum(t, column, s, has_function(s, function)));
	}
}

static void children_and_arcs_match(void **state)
{
	run_trials(*state, OP_WANT_STACKS, check_call_graph);
}

/* How many frames of the sample lie below the branch, or -1 if it does not pass through it. */
static int frames_below(const struct op_calltree *tree, uint32_t branch,
			const struct made_sample *s)
{
	struct shown_stack stack = shown(s);
	uint32_t depth = tree->depths.v[branch];

	if (depth > stack.n)
		return -1;
	for (uint32_t level = depth; level; level--, branch = op_branch_at(tree, branch)->parent)
		if (strcmp(op_branch_function(tree, branch)->name,
			   name_of(stack.functions[level - 1])) != 0)
			return -1;
	return strcmp(op_branch_function(tree, branch)->name, thread_names[s->thread]) != 0 ?
		       -1 :
		       (int)(stack.n - depth);
}

static void assert_preorder(const struct op_calltree *tree)
{
	uint32_t path[DEPTH_MAX + 3] = { OP_NONE };

	op_vec_each(branch, &tree->order) {
		uint32_t depth = tree->depths.v[*branch];

		assert_true(depth <= DEPTH_MAX + 1);
		assert_int_equal(op_branch_at(tree, *branch)->parent, path[depth]);
		path[depth + 1] = *branch;
	}
}

static void check_call_tree(const struct trial *t)
{
	op_auto_calltree struct op_calltree tree = { 0 };
	op_auto_vec op_values values = { 0 };

	ok(op_calltree_init(&tree, t->result, OP_CALLTREE_THREADS));
	ok(op_calltree_order(&tree, NULL));
	assert_preorder(&tree);
	for (uint32_t column = 0; column < t->result->columns.n; column++) {
		uint64_t in_roots = 0;

		ok(op_calltree_self(&tree, OP_SIDE_NEW, column, &values));
		for (uint32_t b = 0; b < values.n; b++)
			assert_int_equal(values.v[b],
					 naive_sum(t, column, s, frames_below(&tree, b, s) == 0));
		op_calltree_accumulate(&tree, values.v);
		for (uint32_t b = 0; b < values.n; b++) {
			assert_int_equal(values.v[b],
					 naive_sum(t, column, s, frames_below(&tree, b, s) >= 0));
			in_roots += tree.depths.v[b] ? 0 : values.v[b];
		}
		assert_int_equal(in_roots, naive_sum(t, column, s, true));
	}
}

static void the_call_tree_matches(void **state)
{
	run_trials(*state, OP_WANT_STACKS, check_call_tree);
}

/* The text reports are made from rows, and the page and the exports from the tree. */
static void check_rows_against_tree(const struct trial *t)
{
	op_auto_vec op_values values = { 0 }, self = { 0 }, total = { 0 };
	op_auto_calltree struct op_calltree tree = { 0 };
	op_auto_rows struct op_rows rows = { 0 };

	ok(op_rows_by_symbol(t->result, OP_ROWS_INCLUSIVE, &rows));
	ok(op_calltree_init(&tree, t->result, 0));
	ok(op_calltree_order(&tree, NULL));
	for (uint32_t column = 0; column < t->result->columns.n; column++) {
		ok(op_calltree_self(&tree, OP_SIDE_NEW, column, &values));
		ok(op_calltree_by_function(&tree, &values, &self, &total));
		for (uint32_t f = 0; f < tree.functions.n; f++) {
			const struct op_symbol *symbol = op_function_at(&tree, f)->symbol;
			uint64_t rows_self = 0, rows_total = 0;

			op_vec_each(row, &rows) {
				rows_self += (*row)->symbol == symbol ? (*row)->self[column] : 0;
				rows_total += (*row)->symbol == symbol ? (*row)->total[column] : 0;
			}
			assert_int_equal(self.v[f], rows_self);
			if (!(symbol->flags & OP_SYMBOL_EXCLUDED))
				assert_int_equal(total.v[f], rows_total);
		}
	}
}

static void rows_and_tree_agree(void **state)
{
	run_trials(*state, OP_WANT_STACKS, check_rows_against_tree);
}

static void a_comparison_matches_functions_across_its_sides(void **state)
{
	op_cleanup(op_query_deinit) struct op_query query = {
		.want = OP_WANT_SYMBOLS | OP_WANT_COMPARISON, .merge = OP_MERGE_ALL
	};
	op_auto_result struct op_result *result = NULL;
	op_auto_rows struct op_rows rows = { 0 };
	struct made_session *m = *state;

	draw_samples(m, 1);
	write_store(m);
	query.session_dir = strdup(m->dir);
	ok(op_words_split(&query.spec, "event:TIMER,{,host:one,},{,host:two,}"));
	ok(op_query_run(&query, &result));
	ok(op_rows_by_symbol(result, OP_ROWS_COMPARED, &rows));
	assert_int_equal(rows.n, N_FUNCTIONS);
	op_vec_each(row, &rows) {
		uint64_t by_host[N_HOSTS] = { 0 };

		op_vec_each(s, &m->samples)
			if (!s->event && leaf_of(s) == number_of((*row)->symbol->name))
				by_host[s->second / SECONDS_PER_HOST] += s->count;
		assert_int_equal((*row)->old_self[0], by_host[0]);
		assert_int_equal((*row)->self[0], by_host[1]);
	}
}

static void impossible_queries_name_their_cure(void **state)
{
	static const struct {
		const char *words, *message, *cure;
	} cases[] = {
		{ "event:TIMER,tgid:100,comm:main,cpu:9", "match 'event:TIMER", "opreport -f" },
		{ "host:three", "no samples", "opreport --sessions" },
		{ "session:gone", "there is no", "opreport --sessions" },
		{ "tgid:100,comm:main", "by event and by CPU", "--merge=cpu" },
		{ "{},{}", "cannot compare", "opreport -l" },
	};
	struct made_session *m = *state;

	draw_samples(m, 1);
	write_store(m);
	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++) {
		op_cleanup(op_query_deinit) struct op_query query = { .session_dir =
									      strdup(m->dir) };
		struct op_result *result;

		ok(op_words_split(&query.spec, cases[i].words));

		struct op_error *err = op_query_run(&query, &result);

		assert_non_null(err);
		if (!strstr(err->message, cases[i].message) || !strstr(err->cure, cases[i].cure))
			fail_msg("%s: %s (%s)", cases[i].words, err->message, err->cure);
		op_error_destroy(err);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		MADE_SESSION_TEST(totals_are_those_of_the_selected_samples),
		MADE_SESSION_TEST(rows_by_application_and_image_match),
		MADE_SESSION_TEST(rows_by_symbol_and_address_match),
		MADE_SESSION_TEST(children_and_arcs_match),
		MADE_SESSION_TEST(the_call_tree_matches),
		MADE_SESSION_TEST(rows_and_tree_agree),
		MADE_SESSION_TEST(a_comparison_matches_functions_across_its_sides),
		MADE_SESSION_TEST(impossible_queries_name_their_cure),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
