// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/elf/dwarf_file.h"

#include <gelf.h>

#include "libop/base/text.h"
#include "libop/elf/decompress.h"
#include "libop/elf/dynamic.h"
#include "libop/elf/symtab.h"

#define SECTION_MAX (4ULL << 30)

enum {
	/* Real DWARF compresses about 5 times. Far more than that is a decompression bomb. */
	RATIO_MAX = 200,
	ALLOWED_AT_ANY_RATIO = 1 << 20,
};

static bool is_dwarf(const char *name)
{
	return op_starts_with(name, ".debug_") || op_starts_with(name, ".zdebug_");
}

/* Whether lines and inlined calls need @section, whose name must contain an underscore. */
static bool is_needed(const struct op_elf_section *section)
{
	static const char *const needed[] = { "info",	     "abbrev", "line",	 "line_str", "str",
					      "str_offsets", "addr",   "ranges", "rnglists" };

	for (size_t i = 0; i < OP_ARRAY_SIZE(needed); i++)
		if (!strcmp(strchr(section->name, '_') + 1, needed[i]))
			return true;
	return false;
}

/* Changes a section's type in libelf's copy of its header, and marks it as not compressed. */
static bool set_type(Elf_Scn *section, uint32_t type)
{
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header))
		return false;
	header.sh_type = type;
	header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
	return gelf_update_shdr(section, &header);
}

/*
 * Makes libelf hand out @bytes for @section. It reads nothing for a section that is SHT_NOBITS.
 * libdw 0.188 asks for the converted data, and 0.192 for the raw data, so both are replaced.
 */
static bool replace_contents(Elf_Scn *section, void *bytes, size_t size)
{
	Elf_Data *data = set_type(section, SHT_NOBITS) ? elf_getdata(section, NULL) : NULL;
	Elf_Data *raw = data ? elf_rawdata(section, NULL) : NULL;

	if (!raw)
		return false;
	data->d_buf = raw->d_buf = bytes;
	data->d_size = raw->d_size = size;
	return set_type(section, SHT_PROGBITS);
}

/*
 * Decompresses a section that is needed, and hides other DWARF sections from libdw. It would read
 * all that it knows, though the locations of variables are often half of the file. It would also
 * follow .gnu_debugaltlink without checking the build ID.
 */
static op_must_check struct op_error *prepare(struct op_dwarf_file *file, const struct op_elf *elf,
					      size_t index)
{
	const struct op_elf_section *s = &elf->sections.v[index];
	uint64_t limit = op_min(s->span.size * RATIO_MAX + ALLOWED_AT_ANY_RATIO, SECTION_MAX), size;
	Elf_Scn *section = elf_getscn(file->elf, index);

	if (!is_dwarf(s->name) && strcmp(s->name, ".gnu_debugaltlink") != 0)
		return NULL;
	if (!is_needed(s) || s->type == SHT_NOBITS) {
		set_type(section, SHT_NOBITS);
		return NULL;
	}
	if (!op_elf_is_compressed(s) && s->span.size <= limit)
		return NULL;
	OP_TRY_ALLOC(op_vec_reserve(&file->inflated, 1));

	void *bytes = op_elf_inflate(elf, s, limit, &size);

	file->inflated.v[file->inflated.n++] = bytes;
	if (!bytes || !replace_contents(section, bytes, size))
		return op_error_corrupt("%s is damaged or too large", s->name);
	return NULL;
}

/* A kernel module's DWARF refers to its code and to its own sections through relocations. */
static void relocate(const struct op_elf *elf, const struct op_elf_section *relocations,
		     Elf_Data *data)
{
	struct op_relocations it;
	struct op_symtab table;
	Elf64_Sym sym;

	op_symtab_init(&table, elf, SHT_SYMTAB);
	for (op_relocations_init(&it, elf, relocations); op_relocations_next(&it);) {
		size_t size = it.type == elf->arch->absolute ? elf->word_size : 4;

		if (it.place > data->d_size || size > data->d_size - it.place ||
		    !op_symtab_get(&table, it.symbol, &sym) || sym.st_shndx >= elf->sections.n)
			continue;

		uint64_t value =
			htole64(it.addend + sym.st_value + elf->sections.v[sym.st_shndx].vaddr);

		memcpy((char *)data->d_buf + it.place, &value, size);
	}
}

static op_must_check struct op_error *relocate_all(const struct op_dwarf_file *file,
						   const struct op_elf *elf)
{
	op_vec_each(s, &elf->sections) {
		const char *name =
			op_starts_with(s->name, ".rel") ? strchr(s->name + 1, '.') : NULL;

		if (!name || !is_dwarf(name))
			continue;
		if (!elf->arch || s->type != SHT_RELA)
			return op_error_new(ENOTSUP, NULL,
					    "only x86-64 and arm64 modules can be relocated");

		const struct op_elf_section *target = op_elf_section(elf, name);

		if (!target || !is_needed(target))
			continue;

		Elf_Data *data = elf_getdata(
			elf_getscn(file->elf, (size_t)(target - elf->sections.v)), NULL);

		if (data && data->d_buf)
			relocate(elf, s, data);
	}
	return NULL;
}

struct op_error *op_dwarf_file_init(struct op_dwarf_file *file, const struct op_elf *elf)
{
	elf_version(EV_CURRENT);
	*file = (struct op_dwarf_file){ .elf = elf_begin(elf->fd, ELF_C_READ, NULL) };
	if (!file->elf)
		return op_error_corrupt("it is not an ELF file");
	for (size_t i = 1; i < elf->sections.n; i++)
		OP_TRY(prepare(file, elf, i));
	if (elf->type == ET_REL)
		OP_TRY(relocate_all(file, elf));
	file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	return file->dwarf ? NULL : op_error_corrupt("%s", dwarf_errmsg(-1));
}

void op_dwarf_file_deinit(struct op_dwarf_file *file)
{
	dwarf_end(op_take(file->dwarf));
	elf_end(op_take(file->elf));
	op_vec_each(memory, &file->inflated)
		free(*memory);
	op_vec_deinit(&file->inflated);
}
