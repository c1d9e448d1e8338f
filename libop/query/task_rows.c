// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/query/task_rows.h"

#include <pwd.h>
#include <sys/utsname.h>

#include "libop/base/clock.h"
#include "libop/base/search.h"
#include "libop/query/steps.h"

/* One daemon notes the fork of a process, and the next reads its start from /proc, in ticks. */
#define SAME_START_NS (OP_TICK_MAX_NS + 2 * OP_NS_PER_MS)

/* Entries are first summed by this, which is cheaper than by their names. */
struct task_part {
	uint32_t context, process;
};

static struct op_task_row describe(const struct op_result *result,
				   const struct op_result_entry *entry, bool by_process)
{
	const struct op_profile *profile = &result->profile;
	const struct op_context *context = op_context_at(profile, entry->context);
	const struct op_profile_process *kept =
		op_sample_process(profile, op_sample_at(profile, entry->sample));
	struct op_task_row row = {
		.app = context->app,
		.started_as = context->started_as,
		.thread = by_process ? "" : context->comm,
		.process = { .comm = "", .command_line = "", .pid = OP_NONE, .uid = OP_NONE },
		.host = "",
		.cgroup = "",
	};

	if (by_process && (kept || (context->tgid && context->tgid != OP_NONE))) {
		row.process.pid = context->tgid;
		row.process = kept ? *kept : row.process;
		row.host = profile->origins.v[context->origin].host;
		row.cgroup = context->cgroup;
	}
	return row;
}

static int compare_names(const struct op_task_row *a, const struct op_task_row *b)
{
	int order = strcmp(a->app, b->app) ?: strcmp(a->started_as, b->started_as);

	order = order ?: strcmp(a->thread, b->thread) ?: op_cmp(a->process.pid, b->process.pid);
	return order ?: strcmp(a->host, b->host);
}

/* The values lie in the order of the entries, so what was recorded later comes later. */
OP_DEFINE_ORDER(by_identity, struct op_task_row,
		compare_names(a, b)				       ?:
			op_cmp(a->process.started, b->process.started) ?:
			strcmp(a->cgroup, b->cgroup)		       ?:
									 op_cmp(a->values, b->values))
OP_DEFINE_ORDER(by_value, struct op_task_row,
		op_cmp(b->values[0], a->values[0]) ?: by_identity(a, b))

/* A process that runs its own program anew, with other arguments, has a row for each run. */
static bool is_same_task(const struct op_task_row *a, const struct op_task_row *later)
{
	const char *line = a->process.command_line, *later_line = later->process.command_line;

	return !compare_names(a, later) &&
	       later->process.started - a->process.started <= SAME_START_NS &&
	       (!*line || !*later_line || line == later_line);
}

/* Merges the rows of the same task that follow @row into it, and returns the next one. */
static struct op_task_row *merge_run(struct op_task_row *row, const struct op_task_row *end,
				     size_t n_columns)
{
	uint64_t most = row->values[0], in_cgroup = most;
	struct op_task_row *next = row + 1;
	const char *cgroup = row->cgroup;

	for (; next < end && is_same_task(row, next); cgroup = next++->cgroup) {
		in_cgroup = (next->cgroup == cgroup ? in_cgroup : 0) + next->values[0];
		if (*next->cgroup && (in_cgroup > most || !*row->cgroup)) {
			most = in_cgroup;
			row->cgroup = next->cgroup;
		}
		if (next->process.uid != OP_NONE)
			row->process.uid = next->process.uid;
		if (*next->process.command_line)
			row->process.command_line = next->process.command_line;
		for (size_t i = 0; i < n_columns; i++)
			row->values[i] += next->values[i];
	}
	return next;
}

static op_must_check struct op_error *sum_up(const struct op_result *result, bool by_process,
					     struct op_task_rows *rows)
{
	op_cleanup(op_table_deinit) struct op_table parts =
		OP_TABLE_INIT(struct task_part, sizeof(struct task_part));
	op_auto_vec OP_VEC(uint64_t) values = { 0 };
	size_t n_columns = result->columns.n, kept = 0;

	op_vec_each(entry, &result->entries) {
		const struct task_part key = {
			.context = entry->context,
			.process = op_sample_at(&result->profile, entry->sample)->process,
		};
		uint32_t index;

		OP_TRY(op_table_intern(&parts, &key, &index));
		if (index == rows->n)
			OP_TRY(op_vec_push(rows, describe(result, entry, by_process)));
		OP_TRY(op_vec_resize(&values, rows->n * n_columns));
		values.v[index * n_columns + entry->column] += entry->value;
	}
	rows->values = op_take(values.v);
	if (!rows->n)
		return NULL;
	op_vec_each(row, rows)
		row->values = rows->values + (size_t)(row - rows->v) * n_columns;
	op_vec_sort(rows, by_identity);
	for (struct op_task_row *row = rows->v, *next; row < rows->v + rows->n; row = next) {
		next = merge_run(row, rows->v + rows->n, n_columns);
		rows->v[kept++] = *row;
	}
	rows->n = kept;
	op_vec_sort(rows, by_value);
	return NULL;
}

struct op_error *op_rows_by_process(const struct op_result *result, struct op_task_rows *rows)
{
	return sum_up(result, true, rows);
}

struct op_error *op_rows_by_thread(const struct op_result *result, struct op_task_rows *rows)
{
	if (result->profile.traits & OP_NO_THREAD_NAMES)
		return op_error_new(ENOTSUP, "record again with operf or opcontrol",
				    "OProfile's sessions have no names of threads");
	return sum_up(result, false, rows);
}

void op_task_rows_deinit(struct op_task_rows *rows)
{
	op_vec_deinit(rows);
	free(rows->values);
}

const char *op_task_row_user(const struct op_task_row *row)
{
	struct utsname here;

	if (row->process.uid == OP_NONE || uname(&here) < 0 ||
	    strcmp(here.nodename, row->host) != 0)
		return NULL;

	const struct passwd *user = getpwuid(row->process.uid);

	return user ? user->pw_name : NULL;
}

void op_query_warn_processes(struct op_result *result)
{
	const struct op_profile *profile = &result->profile;
	bool no_pids = false, only_pids = false;

	op_vec_each(entry, &result->entries) {
		const struct op_context *context = op_context_at(profile, entry->context);

		if (!(profile->origins.v[context->origin].flags & OP_HAS_PROCESSES))
			*(context->tgid == OP_NONE ? &no_pids : &only_pids) = true;
	}
	if (no_pids || only_pids)
		op_result_warn(
			result,
			op_error_new(
				ENOTSUP, "record again with operf or opcontrol",
				"samples that an older release recorded have no %s",
				no_pids ?
					"pid, user or start time, and are summed by application" :
					"user or start time, so processes with one pid are summed"));
	if (profile->command_lines_denied)
		op_result_warn(result,
			       op_error_new(EACCES,
					    profile->traits & OP_MANY_HOSTS ?
						    "opsend sends them only with --command-lines" :
						    "only the user who recorded them can, and root",
					    "the session's command lines cannot be read"));
}
