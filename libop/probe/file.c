// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/probe/file.h"

#include <limits.h>

#include "libop/arch/unwind.h"
#include "libop/base/file.h"
#include "libop/elf/elf.h"

enum {
	DYNAMIC_MAX = 1 << 20,
	NAMES_MAX = 256 << 20
};

OP_DEFINE_CLEANUP(struct op_probe_file *, op_probe_file_close)

static const GElf_Phdr *load_at(const struct op_probe_file *file, uint64_t address)
{
	op_vec_each(load, &file->loads)
		if (address - load->p_vaddr < load->p_filesz)
			return load;
	return NULL;
}

bool op_probe_file_offset(const struct op_probe_file *file, uint64_t address, uint64_t *offset)
{
	const GElf_Phdr *load = load_at(file, address);

	if (!load || !(load->p_flags & PF_X))
		return false;
	*offset = address - load->p_vaddr + load->p_offset;
	return true;
}

bool op_probe_file_address(const struct op_probe_file *file, uint64_t offset, uint64_t *address)
{
	op_vec_each(load, &file->loads) {
		if (load->p_flags & PF_X && offset - load->p_offset < load->p_filesz) {
			*address = offset - load->p_offset + load->p_vaddr;
			return true;
		}
	}
	return false;
}

size_t op_probe_file_read(const struct op_probe_file *file, uint64_t address, void *to, size_t size)
{
	const GElf_Phdr *load = load_at(file, address);

	if (!load)
		return 0;
	address -= load->p_vaddr;
	size = op_min((uint64_t)size, load->p_filesz - address);
	return op_read_at(file->fd, load->p_offset + address, to, size) ? size : 0;
}

static Elf_Data *chunk(const struct op_probe_file *file, uint64_t offset, uint64_t size,
		       Elf_Type type)
{
	return elf_getdata_rawchunk(file->elf, (int64_t)(offset & INT64_MAX), size, type);
}

static uint64_t dynamic_value(Elf_Data *entries, int64_t tag)
{
	GElf_Dyn entry;

	for (int i = 0; gelf_getdyn(entries, i, &entry) && entry.d_tag != DT_NULL; i++)
		if (entry.d_tag == tag)
			return entry.d_un.d_val;
	return 0;
}

/* As the loader does, this goes by the segments, since sections may have been stripped. */
static op_must_check struct op_error *read_dynamic(struct op_probe_file *file,
						   const GElf_Phdr *segment)
{
	Elf_Data *entries = chunk(file, segment->p_offset,
				  op_min(segment->p_filesz, (uint64_t)DYNAMIC_MAX), ELF_T_DYN);
	uint64_t at = dynamic_value(entries, DT_STRTAB), size = dynamic_value(entries, DT_STRSZ);
	const GElf_Phdr *load = size && size <= NAMES_MAX ? load_at(file, at) : NULL;
	Elf_Data *names =
		load ? chunk(file, at - load->p_vaddr + load->p_offset, size, ELF_T_BYTE) : NULL;
	GElf_Dyn entry;

	if (!names || ((const char *)names->d_buf)[size - 1])
		return NULL;
	for (int i = 0; gelf_getdyn(entries, i, &entry) && entry.d_tag != DT_NULL; i++) {
		if (entry.d_un.d_val >= size)
			continue;

		const char *text = (const char *)names->d_buf + entry.d_un.d_val;

		if (entry.d_tag == DT_NEEDED)
			OP_TRY(op_vec_push(&file->needed, text));
		else if (entry.d_tag == DT_SONAME)
			file->soname = text;
		else if (entry.d_tag == DT_RPATH)
			file->rpath = text;
		else if (entry.d_tag == DT_RUNPATH)
			file->runpath = text;
	}
	return NULL;
}

static op_must_check struct op_error *read_segments(struct op_probe_file *file)
{
	GElf_Phdr segment, dynamic = { 0 };

	for (int i = 0; i < OP_ELF_SEGMENTS_MAX && gelf_getphdr(file->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD)
			OP_TRY(op_vec_push(&file->loads, segment));
		if (segment.p_type == PT_DYNAMIC)
			dynamic = segment;
		if (segment.p_type == PT_INTERP && segment.p_filesz < PATH_MAX &&
		    !file->interpreter) {
			Elf_Data *name =
				chunk(file, segment.p_offset, segment.p_filesz, ELF_T_BYTE);

			if (name && name->d_size)
				file->interpreter = strndup(name->d_buf, name->d_size);
		}
	}
	return dynamic.p_filesz ? read_dynamic(file, &dynamic) : NULL;
}

struct op_error *op_probe_file_open(const char *path, const char *seen_as,
				    struct op_probe_file **out)
{
	op_cleanup(op_probe_file_closep) struct op_probe_file *file = calloc(1, sizeof(*file));
	const char *cure = "give the path of a program or a shared library";
	GElf_Ehdr header;

	if (!file)
		return op_error_nomem();
	file->fd = op_open_regular(AT_FDCWD, path, 0, &file->status);
	if (file->fd < 0 && errno == EINVAL)
		return op_error_new(EINVAL, cure, "%s is not a regular file", path);
	if (file->fd >= 0)
		file->path = seen_as ? strdup(seen_as) : realpath(path, NULL);
	if (!file->path)
		return op_error_os(errno, cure, "cannot open %s", path);
	snprintf(file->handle, sizeof(file->handle), "/proc/self/fd/%d", file->fd);
	file->elf = op_elf_begin(file->fd);
	if (!gelf_getehdr(file->elf, &header) ||
	    (header.e_type != ET_EXEC && header.e_type != ET_DYN))
		return op_error_new(ENOEXEC, cure, "%s is not an ELF program or library", path);
	file->word_size = header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
	if (header.e_machine != op_arch_machine(file->word_size))
		return op_error_new(ENOEXEC, cure, "%s is for another kind of machine", path);
	OP_TRY(read_segments(file));
	*out = op_take(file);
	return NULL;
}

void op_probe_file_close(struct op_probe_file *file)
{
	op_vec_deinit(&file->symbols);
	op_pclntab_close(file->go);
	if (file->binary)
		op_binary_close(file->binary);
	op_vec_deinit(&file->needed);
	op_vec_deinit(&file->loads);
	free(file->interpreter);
	elf_end(file->elf);
	free(file->path);
	op_closep(&file->fd);
	free(file);
}
