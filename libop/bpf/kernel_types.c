// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/bpf/kernel_types.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "libop/base/cache_file.h"
#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/base/vec.h"

/* Increase this when op_btf_pick_shared() comes to pick other types. */
#define CACHE_VERSION 1

OP_DEFINE_CLEANUP(struct btf *, btf__free)

struct picker {
	const struct btf *from;
	struct btf *to;
	int *copies; /* for each ID in @from, that in @to; 0 if it has none yet */
};

/* A type moves whenever another is added. */
static const struct btf_type *copy_at(const struct picker *p, int copy)
{
	return btf__type_by_id(p->to, (uint32_t)copy);
}

/* Returns the ID of the copy, or a negative error. No type embeds itself, so the recursion ends. */
static int copy_type(struct picker *p, uint32_t qualified)
{
	int id = btf__resolve_type(p->from, qualified);

	if (id < 0 || p->copies[id])
		return id < 0 ? id : p->copies[id];

	const struct btf_type *type = btf__type_by_id(p->from, (uint32_t)id);

	if (btf_is_ptr(type))
		return p->copies[id] = btf__add_ptr(p->to, 0);
	if (btf_is_array(type)) {
		const struct btf_array *array = btf_array(type);
		int index = copy_type(p, array->index_type), element = copy_type(p, array->type);

		return p->copies[id] = btf__add_array(p->to, index, element, array->nelems);
	}

	int copy = p->copies[id] = btf__add_type(p->to, p->from, type);

	for (int i = 0; copy > 0 && btf_is_composite(type) && i < btf_vlen(type); i++) {
		int member = copy_type(p, btf_members(type)[i].type);

		if (member < 0)
			return member;
		btf_members(copy_at(p, copy))[i].type = (uint32_t)member;
	}
	return copy;
}

static const char *struct_name(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(btf, id);

	return btf_is_composite(type) ? btf__name_by_offset(btf, type->name_off) : "";
}

typedef OP_VEC(const char *) name_list;

/* A program's name for a type may end in three underscores and anything. */
static bool is_listed(const name_list *names, const char *name)
{
	size_t length = strlen(name);

	op_vec_each(listed, names)
		if (length && **listed == *name && !strncmp(*listed, name, length) &&
		    (!(*listed)[length] || op_starts_with(*listed + length, "___")))
			return true;
	return false;
}

bool op_btf_pick_shared(const struct btf *kernel, const struct btf *program, struct op_buffer *to)
{
	op_cleanup(btf__freep) struct btf *picked = btf__new_empty();
	op_auto_free int *copies = calloc(btf__type_cnt(kernel), sizeof(*copies));
	struct picker picker = { .from = kernel, .to = picked, .copies = copies };
	op_auto_vec name_list names = { 0 };
	uint32_t size;

	if (!picked || !copies)
		return false;
	for (uint32_t id = 1; id < btf__type_cnt(program); id++)
		if (*struct_name(program, id) &&
		    op_failed(op_vec_push(&names, struct_name(program, id))))
			return false;
	for (uint32_t id = 1; id < btf__type_cnt(kernel); id++)
		if (is_listed(&names, struct_name(kernel, id)) && copy_type(&picker, id) < 0)
			return false;

	const void *raw = btf__raw_data(picked, &size);

	if (raw)
		op_put_bytes(to, raw, size);
	return raw && !to->failed;
}

static op_must_check struct op_error *write_types(int fd, const void *raw, size_t size)
{
	return op_write_all(fd, raw, size) ?
		       NULL :
		       op_error_os(errno, "raise 'ulimit -f', or use --source=perf",
				   "cannot keep the kernel's types");
}

struct op_error *op_kernel_types_write(const char *name, const struct btf *program, int fd)
{
	op_cleanup(op_cache_file_deinit) struct op_cache_file cached = { 0 };
	op_auto_buffer struct op_buffer raw = { 0 };
	op_auto_free char *file = op_format("%s.btf", name);
	uint32_t size;
	const void *own = btf__raw_data(program, &size);
	char key[96] = "";

	OP_TRY_ALLOC(file && own);
	if (*op_boot_id())
		snprintf(key, sizeof(key), "%s/%" PRIx64, op_boot_id(),
			 (uint64_t)XXH3_64bits_withSeed(own, size, CACHE_VERSION));
	if (op_cache_file_load(&cached, file, key))
		return write_types(fd, cached.data, cached.size);

	op_cleanup(btf__freep) struct btf *kernel = btf__parse_raw(OP_KERNEL_BTF);

	if (!kernel)
		return op_error_os(errno, "use --source=perf", "cannot read " OP_KERNEL_BTF);
	OP_TRY_ALLOC(op_btf_pick_shared(kernel, program, &raw));
	op_cache_file_save(file, key, &raw);
	return write_types(fd, raw.data, raw.size);
}
