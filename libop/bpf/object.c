// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/bpf/object.h"

#include <errno.h>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

static op_must_check struct op_error *kernel_error(int code, const char *what)
{
	return op_error_os(code,
			   code == EPERM ?
				   "run as root, where bpf(2) is neither filtered nor locked "
				   "down; or use --source=perf" :
			   code == EMFILE ? "raise the limit with 'ulimit -n'" :
					    "use Linux 5.15 or later, or --source=perf",
			   "cannot %s", what);
}

struct op_error *op_bpf_open(struct op_bpf *bpf, const struct op_bpf_code *code,
			     const void *constants, size_t size)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "oprof");

	if (access(KERNEL_BTF, R_OK) < 0)
		return op_error_os(errno,
				   "use a kernel with CONFIG_DEBUG_INFO_BTF, or --source=perf",
				   "cannot read " KERNEL_BTF);
	libbpf_set_print(NULL);
	bpf->object = bpf_object__open_mem(code->data, code->size, &options);
	if (!bpf->object ||
	    (size && bpf_map__set_initial_value(op_bpf_map(bpf, ".rodata"), constants, size) < 0))
		return op_error_os(errno, NULL, "cannot open the BPF programs");
	return NULL;
}

struct bpf_program *op_bpf_program(const struct op_bpf *bpf, const char *name)
{
	return bpf_object__find_program_by_name(bpf->object, name);
}

struct bpf_map *op_bpf_map(const struct op_bpf *bpf, const char *name)
{
	return bpf_object__find_map_by_name(bpf->object, name);
}

struct op_error *op_bpf_load(struct op_bpf *bpf)
{
	int result = bpf_object__load(bpf->object);

	/* libbpf has read all the kernel's types, and freed those megabytes again. */
	malloc_trim(0);
	return result < 0 ? kernel_error(-result, "load BPF programs") : NULL;
}

struct op_error *op_bpf_attach(struct op_bpf *bpf, const char *program, struct bpf_link **link)
{
	OP_TRY_ALLOC(op_vec_reserve(&bpf->links, 1));

	struct bpf_link *made = bpf_program__attach(op_bpf_program(bpf, program));

	if (!made)
		return kernel_error(errno, "attach a BPF program");
	bpf->links.v[bpf->links.n++] = made;
	if (link)
		*link = made;
	return NULL;
}

struct op_error *op_bpf_share(struct op_bpf *bpf, const char *name, void **address)
{
	const struct bpf_map *map = op_bpf_map(bpf, name);
	size_t size = (bpf_map__value_size(map) + 7UL) / 8 * 8 * bpf_map__max_entries(map);

	OP_TRY_ALLOC(op_vec_reserve(&bpf->mappings, 1));

	void *mapped = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);

	if (mapped == MAP_FAILED)
		return kernel_error(errno, "map a BPF array");
	bpf->mappings.v[bpf->mappings.n++] = (struct op_bpf_mapping){ mapped, size };
	*address = mapped;
	return NULL;
}

void op_bpf_close(struct op_bpf *bpf)
{
	op_vec_each(link, &bpf->links)
		bpf_link__destroy(*link);
	op_vec_each(mapping, &bpf->mappings)
		munmap(mapping->address, mapping->size);
	op_vec_deinit(&bpf->links);
	op_vec_deinit(&bpf->mappings);
	bpf_object__close(bpf->object);
	bpf->object = NULL;
}
