// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/legacy/tree.h"

#include <limits.h>

#include "libop/base/file.h"
#include "libop/base/text.h"

#define DENIED_CURE "run as a user who may read the session"

/* Adds the files at or under @path, and restores @path before it returns. */
static op_must_check struct op_error *add_files(struct op_legacy_tree *tree, struct op_buffer *path)
{
	size_t length = path->size;

	OP_TRY(op_buffer_error(path));

	op_auto_closedir DIR *dir = op_open_dir(tree->dir, path->data, O_NOFOLLOW);

	if (!dir && errno == EACCES)
		return op_error_os(errno, DENIED_CURE, "cannot list %s", path->data);
	if (!dir && (errno == ENOENT || op_ends_with(path->data, ".jo")))
		return NULL;
	if (!dir) {
		const char *copy = op_strings_add(&tree->strings, path->data);

		return copy ? op_vec_push(&tree->paths, copy) : op_error_nomem();
	}
	for (const struct dirent *entry; (entry = op_next_entry(dir));) {
		op_put_format(path, "/%s", entry->d_name);
		OP_TRY(add_files(tree, path));
		op_buffer_cut(path, length);
	}
	return NULL;
}

static int compare_paths(const void *left, const void *right)
{
	const char *a = *(const char *const *)left, *b = *(const char *const *)right;

	return op_cmp(!strstr(b, "/{cg}/"), !strstr(a, "/{cg}/")) ?: strcmp(a, b);
}

struct op_error *op_legacy_tree_open(struct op_legacy_tree *tree, const char *path)
{
	static const char *const tops[] = { "{root}", "{kern}" };

	*tree = (struct op_legacy_tree){ .dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) };
	if (tree->dir < 0)
		return op_error_os(errno, errno == EACCES ? DENIED_CURE : NULL, "cannot read %s",
				   path);
	for (size_t i = 0; i < OP_ARRAY_SIZE(tops); i++) {
		op_auto_buffer struct op_buffer top = { 0 };

		op_put_text(&top, tops[i]);
		OP_TRY(op_error_wrap(add_files(tree, &top), "%s", path));
	}
	op_vec_sort(&tree->paths, compare_paths);
	return NULL;
}

void op_legacy_tree_close(struct op_legacy_tree *tree)
{
	op_closep(&tree->dir);
	op_strings_deinit(&tree->strings);
	op_vec_deinit(&tree->paths);
}

static uint64_t read_stat(int stats, const char *name)
{
	op_auto_buffer struct op_buffer text = { 0 };

	if (op_failed(op_read_file(stats, name, 64, &text)))
		return 0;
	return strtoull(op_buffer_text(&text), NULL, 10);
}

void op_legacy_tree_stats(const struct op_legacy_tree *tree, struct op_stats *stats)
{
	op_auto_closedir DIR *dir = op_open_dir(tree->dir, "stats", 0);

	for (const struct dirent *entry; dir && (entry = op_next_entry(dir));) {
		const char *name = entry->d_name;

		if (!strcmp(name, "throttled")) {
			stats->n[OP_STAT_THROTTLED]++;
		} else if (op_starts_with(name, "cpu")) {
			const char *path = op_short_path("%s/sample_lost_overflow", name);

			stats->n[OP_STAT_LOST_OVERFLOW] += read_stat(dirfd(dir), path);
		} else if (!strcmp(name, "event_lost_overflow") ||
			   !strcmp(name, "lost_records_by_kernel")) {
			stats->n[OP_STAT_LOST_OVERFLOW] += read_stat(dirfd(dir), name);
		} else if (strstr(name, "lost_") && !strstr(name, "bt_")) {
			/* The "bt_" counters are of lost backtrace frames, not of samples. */
			stats->n[OP_STAT_LOST_OTHER] += read_stat(dirfd(dir), name);
		}
	}
}
