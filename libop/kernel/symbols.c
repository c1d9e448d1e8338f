// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/kernel/symbols.h"

#include "libop/base/search.h"
#include "libop/base/text.h"

/* Increase this when the layout of the cache file changes. */
#define CACHE_VERSION "1"

void op_ksyms_add(struct op_ksyms *table, uint32_t offset, const char *name)
{
	if (op_failed(op_vec_push(
		    &table->all,
		    (struct op_ksym){ .offset = offset, .name = (uint32_t)table->names.size })))
		table->names.failed = true;
	op_put_string(&table->names, name);
}

OP_DEFINE_ORDER(by_offset, struct op_ksym, op_cmp(a->offset, b->offset) ?: op_cmp(a->name, b->name))

void op_ksyms_finish(struct op_ksyms *table)
{
	if (table->names.failed || !table->all.n) {
		op_ksyms_deinit(table);
		return;
	}
	op_vec_sort(&table->all, by_offset);
	op_vec_keep(symbol, &table->all,
		    symbol == table->all.v || symbol->offset != symbol[-1].offset);
}

bool op_ksyms_find(const struct op_ksyms *table, uint64_t offset, struct op_function *out)
{
	const struct op_ksym *v = table->all.v;
	size_t next = op_partition_point(i, table->all.n, v[i].offset <= offset);

	if (!next || offset >= table->end || v[next - 1].name >= table->names.size)
		return false;
	out->start = v[next - 1].offset;
	out->size =
		op_min(next < table->all.n ? v[next].offset : UINT32_MAX, table->end) - out->start;
	out->name = table->names.data + v[next - 1].name;
	return true;
}

void op_ksyms_deinit(struct op_ksyms *table)
{
	if (table->file.data) {
		op_cache_file_deinit(&table->file);
	} else {
		op_vec_deinit(&table->all);
		op_buffer_deinit(&table->names);
	}
	*table = (struct op_ksyms){ 0 };
}

/* In the cache file, @n symbols follow this header, and then the names. */
struct cache_header {
	uint32_t n, end, entry_start, entry_end;
};

static char *key_of(const char *instance)
{
	return *instance ? op_format(CACHE_VERSION "/%s", instance) : NULL;
}

void op_ksyms_save(const struct op_ksyms *table, const char *name, const char *instance)
{
	struct cache_header header = { .n = (uint32_t)table->all.n,
				       .end = table->end,
				       .entry_start = table->entry_start,
				       .entry_end = table->entry_end };
	op_auto_free char *path = op_format("%s.symbols", name), *key = key_of(instance);
	op_auto_buffer struct op_buffer file = { 0 };

	if (!table->all.n || !path || !key)
		return;
	op_put_bytes(&file, &header, sizeof(header));
	op_put_bytes(&file, table->all.v, table->all.n * sizeof(struct op_ksym));
	op_put_bytes(&file, table->names.data, table->names.size);
	op_cache_file_save(path, key, &file);
}

bool op_ksyms_load(struct op_ksyms *table, const char *name, const char *instance)
{
	op_auto_free char *path = op_format("%s.symbols", name), *key = key_of(instance);
	struct op_cache_file file;

	if (!path || !key || !op_cache_file_load(&file, path, key))
		return false;

	const struct cache_header *header = file.data;
	char *bytes = (char *)file.data;
	size_t names_at = sizeof(*header) +
			  (file.size > sizeof(*header) ? header->n * sizeof(struct op_ksym) : 0);

	if (names_at >= file.size || bytes[file.size - 1]) {
		op_cache_file_deinit(&file);
		return false;
	}
	*table = (struct op_ksyms){
		.all = { .v = (void *)(header + 1), .n = header->n },
		.names = { .data = bytes + names_at, .size = file.size - names_at },
		.end = header->end,
		.entry_start = header->entry_start,
		.entry_end = header->entry_end,
		.file = file,
	};
	return true;
}
