// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/base/ids.h"

#include <limits.h>

#include "libop/base/file.h"
#include "libop/base/search.h"
#include "libop/base/text.h"

#define IDS_MAX 65536

OP_DEFINE_ORDER(by_value, uint32_t, op_cmp(*a, *b))

void op_ids_sort_unique(struct op_ids *ids)
{
	op_vec_sort(ids, by_value);
	op_vec_keep(id, ids, id == ids->v || *id != id[-1]);
}

bool op_ids_has(const struct op_ids *sorted, uint32_t id)
{
	return sorted->n && bsearch(&id, sorted->v, sorted->n, sizeof(id), by_value);
}

struct op_error *op_ids_parse(const char *text, struct op_ids *ids)
{
	op_auto_free char *copy = strdup(text);

	OP_TRY_ALLOC(copy);
	for (char *rest = copy; rest;) {
		char *high = op_trim(strsep(&rest, ","));
		const char *low = strsep(&high, "-");
		uint64_t first, last;

		if (!op_parse_u64(low, 10, &first) || !op_parse_u64(high ? high : low, 10, &last) ||
		    first > last || last > INT_MAX || last - first + ids->n >= IDS_MAX)
			return op_error_new(EINVAL, "write numbers and ranges, as in 0,2-5",
					    "bad list '%.200s'", text);
		while (first <= last)
			OP_TRY(op_vec_push(ids, (uint32_t)first++));
	}
	op_ids_sort_unique(ids);
	return NULL;
}

struct op_error *op_ids_of_cpus(const char *state, struct op_ids *cpus)
{
	op_auto_buffer struct op_buffer text = { 0 };
	const char *path = op_short_path("/sys/devices/system/cpu/%s", state);

	if (op_failed(op_read_file(AT_FDCWD, path, IDS_MAX, &text)))
		op_put_format(&text, "0-%ld", sysconf(_SC_NPROCESSORS_CONF) - 1);
	OP_TRY(op_buffer_error(&text));
	op_buffer_cut(&text, strcspn(op_buffer_text(&text), "\n"));
	return op_ids_parse(op_buffer_text(&text), cpus);
}

static op_must_check struct op_error *list_numbered_entries(const char *path, struct op_ids *ids)
{
	op_auto_closedir DIR *dir = op_open_dir(AT_FDCWD, path, 0);
	uint64_t id;

	ids->n = 0;
	if (!dir && (errno == EMFILE || errno == ENFILE))
		return op_error_os(errno, op_write_cure(errno), "cannot list %s", path);
	for (const struct dirent *entry; dir && (entry = op_next_entry(dir));)
		if (op_parse_u64(entry->d_name, 10, &id))
			OP_TRY(op_vec_push(ids, (uint32_t)id));
	return NULL;
}

struct op_error *op_ids_of_processes(struct op_ids *tgids)
{
	return list_numbered_entries("/proc", tgids);
}

struct op_error *op_ids_of_threads(uint32_t tgid, struct op_ids *tids)
{
	return list_numbered_entries(op_short_path("/proc/%u/task", tgid), tids);
}
