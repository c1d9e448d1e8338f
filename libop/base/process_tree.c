// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/base/process_tree.h"

#include <signal.h>
#include <sys/pidfd.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/search.h"

/* The fields of a task's stat file. */
enum {
	STAT_STATE = 3,
	STAT_PARENT = 4,
	STAT_USER_TICKS = 14,
	STAT_THREADS = 20,
	STAT_STARTED = 22,
	STAT_RESIDENT = 24,
};

bool op_task_stat_read(uint32_t tid, struct op_task_stat *stat)
{
	uint64_t values[STAT_RESIDENT + 1];
	char text[640];

	op_read_start(op_short_path("/proc/%u/task/%u/stat", tid, tid), text, sizeof(text));

	/* The name may contain ')', but the later fields cannot, so the last one ends it. */
	const char *name_end = strrchr(text, ')'), *field = name_end;

	for (int n = STAT_STATE; n <= STAT_RESIDENT; n++) {
		field = field ? strchr(field + 1, ' ') : NULL;
		if (!field)
			return false;
		values[n] = strtoull(field, NULL, 10);
	}
	*stat = (struct op_task_stat){ .state = name_end[2],
				       .parent = (uint32_t)values[STAT_PARENT],
				       .n_threads = (uint32_t)values[STAT_THREADS],
				       .user_ticks = values[STAT_USER_TICKS],
				       .resident_pages = values[STAT_RESIDENT],
				       .started = values[STAT_STARTED] };
	return true;
}

uint32_t op_tgid_of(uint32_t tid)
{
	struct op_task_stat first;
	char text[512];

	op_read_start(op_short_path("/proc/%u/status", tid), text, sizeof(text));

	const char *line = strstr(text, "\nTgid:");
	uint32_t tgid = line ? (uint32_t)strtoul(line + strlen("\nTgid:"), NULL, 10) : 0;

	return tgid && op_task_stat_read(tgid, &first) && op_process_lives(&first) ? tgid : 0;
}

struct child {
	uint32_t parent, tgid;
};

OP_DEFINE_ORDER(by_parent, struct child, op_cmp(a->parent, b->parent))

struct op_error *op_process_tree(const struct op_ids *roots, struct op_ids *tree)
{
	op_auto_vec struct op_ids all = { 0 }, named = { 0 };
	op_auto_vec OP_VEC(struct child) others = { 0 };

	tree->n = 0;
	op_vec_each(root, roots)
		OP_TRY(op_vec_push(&named, *root));
	op_ids_sort_unique(&named);
	OP_TRY(op_ids_of_processes(&all));
	op_vec_each(tgid, &all) {
		struct op_task_stat stat;

		if (!op_task_stat_read(*tgid, &stat) || !op_process_lives(&stat))
			continue;
		OP_TRY(op_ids_has(&named, *tgid) ?
			       op_vec_push(tree, *tgid) :
			       op_vec_push(&others, (struct child){ stat.parent, *tgid }));
	}
	op_vec_sort(&others, by_parent);
	/* Each process is listed under one parent, so none is reached twice. */
	for (size_t next = 0; next < tree->n; next++) {
		uint32_t parent = tree->v[next];

		for (size_t at = op_partition_point(i, others.n, others.v[i].parent < parent);
		     at < others.n && others.v[at].parent == parent; at++)
			OP_TRY(op_vec_push(tree, others.v[at].tgid));
	}
	return NULL;
}

struct op_error *op_process_set_add(struct op_process_set *set, const struct op_ids *tgids)
{
	struct op_task_stat stat;

	op_vec_each(tgid, tgids)
		if (*tgid != (uint32_t)getpid() && op_task_stat_read(*tgid, &stat))
			OP_TRY(op_vec_push(set,
					   (struct op_process_identity){ *tgid, stat.started }));
	return NULL;
}

struct op_error *op_process_set_add_descendants(struct op_process_set *set, uint32_t child)
{
	const struct op_ids root = { .v = &child, .n = 1 };
	op_auto_vec struct op_ids tree = { 0 };
	struct op_task_stat stat;
	uint64_t listed =
		op_clock_ns(CLOCK_BOOTTIME) / (OP_NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK));

	OP_TRY(op_process_tree(&root, &tree));
	op_ids_sort_unique(&tree);
	/* An ID may have passed to a stranger, who is then younger than the list. */
	op_vec_each(tgid, &tree)
		if (*tgid != child && op_task_stat_read(*tgid, &stat) &&
		    (stat.started < listed || op_ids_has(&tree, stat.parent)))
			OP_TRY(op_vec_push(set,
					   (struct op_process_identity){ *tgid, stat.started }));
	return NULL;
}

static bool still_lives(const struct op_process_identity *process)
{
	struct op_task_stat stat;

	return op_task_stat_read(process->tgid, &stat) && stat.started == process->started &&
	       op_process_lives(&stat);
}

void op_process_set_signal(const struct op_process_set *set, int signal)
{
	op_vec_each(process, set) {
		op_auto_close int pidfd = pidfd_open((pid_t)process->tgid, 0);

		if (!still_lives(process))
			continue;
		if (pidfd >= 0)
			pidfd_send_signal(pidfd, signal, NULL, 0);
		else
			kill((pid_t)process->tgid, signal);
	}
}

void op_process_set_prune(struct op_process_set *set)
{
	op_vec_keep(process, set, still_lives(process));
}

int op_process_set_pidfd(struct op_process_set *set)
{
	for (; set->n; set->n--) {
		op_auto_close int pidfd = pidfd_open((pid_t)set->v[set->n - 1].tgid, 0);

		if (still_lives(&set->v[set->n - 1]))
			return op_take_fd(pidfd);
	}
	return -1;
}
