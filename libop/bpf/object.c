// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/bpf/object.h"

#include <errno.h>
#include <linux/version.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libop/base/file.h"
#include "libop/base/pread.h"
#include "libop/bpf/kernel_types.h"

#define OLD_KERNEL_CURE "use Linux 5.15 or later, or --source=perf"

/* Why the verifier last refused a program. libbpf's callback has no argument to carry it. */
static char refusal[160];

/* The verifier gives its reason on the line before its statistics. */
static int note_refusal(enum libbpf_print_level level, const char *format, va_list arguments)
{
	op_auto_free char *text = NULL;

	if (level != LIBBPF_WARN || vasprintf(&text, format, arguments) < 0)
		return 0;

	char *end = strstr(text, "\nprocessed ");

	if (end) {
		*end = '\0';
		snprintf(refusal, sizeof(refusal), "%s",
			 strrchr(text, '\n') ? strrchr(text, '\n') + 1 : text);
	}
	return 0;
}

static const char *cure_of(int code)
{
	switch (code) {
	case EPERM:
		return "run as root, where bpf(2) is neither filtered nor locked down; or use "
		       "--source=perf";
	case EMFILE:
		return "raise the limit with 'ulimit -n'";
	case E2BIG:
	case ENOMEM:
		return "lower --stack-size or --cpu-buffer-size, or use --source=perf";
	default:
		return OLD_KERNEL_CURE;
	}
}

static op_must_check struct op_error *kernel_error(int code, const char *what)
{
	return op_error_os(code, cure_of(code), "cannot %s", what);
}

static unsigned long parse_version(const char *text)
{
	unsigned long parts[3] = { 0 };
	char *end = NULL;

	for (size_t i = 0; i < OP_ARRAY_SIZE(parts) && (!i || *end == '.'); i++)
		parts[i] = strtoul(i ? end + 1 : text, &end, 10);
	return KERNEL_VERSION(parts[0], parts[1], parts[2]);
}

struct op_error *op_bpf_check_user_reads(const struct utsname *system)
{
	/* Debian's release is 6.1.0 for all of that series, so it gives the real one elsewhere. */
	const char *debian = strstr(system->version, "Debian ");
	unsigned long version =
		parse_version(debian ? debian + strlen("Debian ") : system->release);

	if (version < KERNEL_VERSION(5, 19, 0) || version >= KERNEL_VERSION(6, 4, 4) ||
	    (version >= KERNEL_VERSION(6, 1, 39) && version < KERNEL_VERSION(6, 2, 0)))
		return NULL;
	return op_error_new(ENOTSUP, "update to Linux 6.1.39, 6.4.4 or later, or use --source=perf",
			    "Linux %s can hang when a BPF sampler copies a stack", system->release);
}

struct op_error *op_bpf_open(struct op_bpf *bpf, const struct op_bpf_code *code,
			     const void *constants, size_t size)
{
	if (access(OP_KERNEL_BTF, R_OK) < 0)
		return op_error_os(errno,
				   "use a kernel with CONFIG_DEBUG_INFO_BTF, or --source=perf",
				   "cannot read " OP_KERNEL_BTF);

	op_auto_close int types = op_memory_file("", 0);

	if (types < 0)
		return kernel_error(errno, "open the BPF programs");

	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "oprof",
		    .btf_custom_path = op_short_path("/proc/self/fd/%d", types));

	*refusal = '\0';
	libbpf_set_print(note_refusal);
	bpf->object = bpf_object__open_mem(code->data, code->size, &options);
	if (!bpf->object)
		return op_error_os(errno, NULL, "cannot open the BPF programs");
	bpf->types = op_take_fd(types);
	if (size && bpf_map__set_initial_value(op_bpf_map(bpf, ".rodata"), constants, size) < 0)
		return op_error_os(errno, NULL, "cannot open the BPF programs");
	return op_kernel_types_write(code->name, bpf_object__btf(bpf->object), bpf->types);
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

	op_closep(&bpf->types);
	/* All the kernel's types may have been read, and those megabytes freed again. */
	malloc_trim(0);
	if (result < 0 && *refusal)
		return op_error_new(ENOTSUP, OLD_KERNEL_CURE,
				    "the kernel refuses a BPF program: %s", refusal);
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
	if (bpf->object)
		op_closep(&bpf->types);
	bpf_object__close(bpf->object);
	bpf->object = NULL;
}
