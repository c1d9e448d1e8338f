// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/probe/file.h"

#include <limits.h>

#include "libop/arch/native.h"
#include "libop/base/file.h"
#include "libop/elf/dynamic.h"

#define DYNAMIC_STRINGS_MAX (256 << 20)

OP_DEFINE_CLEANUP(struct op_probe_file *, op_probe_file_close)

bool op_probe_file_offset(const struct op_probe_file *file, uint64_t address, uint64_t *offset)
{
	return op_loads_offset(file->elf.loads, file->elf.n_loads, address, offset);
}

bool op_probe_file_address(const struct op_probe_file *file, uint64_t offset, uint64_t *address)
{
	return op_loads_vaddr(file->elf.loads, file->elf.n_loads, offset, address);
}

size_t op_probe_file_read(const struct op_probe_file *file, uint64_t address, void *to, size_t size)
{
	struct op_span span = op_elf_span_at(&file->elf, address);

	size = op_min((uint64_t)size, span.size);
	return op_read_at(file->elf.fd, span.offset, to, size) ? size : 0;
}

static op_must_check struct op_error *read_dynamic(struct op_probe_file *file)
{
	const struct op_elf *elf = &file->elf;
	const struct op_elf_segment *interp = op_elf_segment(elf, PT_INTERP);
	struct op_span strings = op_dynamic_strings(elf);
	struct op_dynamic it;

	if (interp && interp->load.size)
		file->interpreter = op_elf_load(elf, op_elf_segment_span(interp), PATH_MAX - 1);
	file->dynamic_strings = op_elf_load(elf, strings, DYNAMIC_STRINGS_MAX);
	for (op_dynamic_init(&it, elf); file->dynamic_strings && op_dynamic_next(&it);) {
		if (it.value >= strings.size)
			continue;

		const char *text = file->dynamic_strings + it.value;

		if (it.tag == DT_NEEDED)
			OP_TRY(op_vec_push(&file->needed, text));
		else if (it.tag == DT_SONAME)
			file->soname = text;
		else if (it.tag == DT_RPATH)
			file->rpath = text;
		else if (it.tag == DT_RUNPATH)
			file->runpath = text;
	}
	return NULL;
}

struct op_error *op_probe_file_open(const char *path, const char *seen_as,
				    struct op_probe_file **out)
{
	op_cleanup(op_probe_file_closep) struct op_probe_file *file = calloc(1, sizeof(*file));
	const char *cure = "give the path of a program or a shared library";

	OP_TRY_ALLOC(file);

	struct op_elf *elf = &file->elf;

	elf->fd = op_open_regular(AT_FDCWD, path, 0, &file->status);
	if (elf->fd < 0 && errno == EINVAL)
		return op_error_new(EINVAL, cure, "%s is not a regular file", path);
	if (elf->fd >= 0)
		file->path = seen_as ? strdup(seen_as) : realpath(path, NULL);
	if (!file->path)
		return op_error_os(errno, cure, "cannot open %s", path);
	snprintf(file->handle, sizeof(file->handle), "/proc/self/fd/%d", elf->fd);
	if (!op_elf_init(elf, elf->fd) || (elf->type != ET_EXEC && elf->type != ET_DYN))
		return op_error_new(ENOEXEC, cure, "%s is not an ELF program or library", path);
	file->word_size = elf->word_size;
	if (elf->machine != op_arch_machine(file->word_size))
		return op_error_new(ENOEXEC, cure, "%s is for another kind of machine", path);
	/* The dynamic linker needs no sections, so a file with a damaged table may still run. */
	op_ignore_error(op_elf_read_sections(elf));
	op_symtab_init(&file->dynsym, elf, SHT_DYNSYM);
	op_symtab_init(&file->symtab, elf, SHT_SYMTAB);
	OP_TRY(read_dynamic(file));
	*out = op_take(file);
	return NULL;
}

void op_probe_file_close(struct op_probe_file *file)
{
	op_vec_deinit(&file->symbols);
	free(file->go);
	op_binary_close(file->binary);
	op_vec_deinit(&file->needed);
	free(file->dynamic_strings);
	free(file->interpreter);
	op_symtab_deinit(&file->dynsym);
	op_symtab_deinit(&file->symtab);
	op_elf_close(&file->elf);
	free(file->path);
	free(file);
}
