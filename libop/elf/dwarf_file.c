// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/elf/dwarf_file.h"

#include "libop/base/text.h"
#include "libop/elf/decompress.h"
#include "libop/elf/symtab.h"

#define SECTION_MAX (4ULL << 30)

enum {
	/* Real DWARF shrinks some 5 times; a section that claims this much is a bomb. */
	RATIO_MAX = 200,
	RATIO_FREE = 1 << 20,
};

static bool is_needed(const char *kind)
{
	static const char *const needed[] = { "info",	     "abbrev", "line",	 "line_str", "str",
					      "str_offsets", "addr",   "ranges", "rnglists" };

	for (size_t i = 0; i < OP_ARRAY_SIZE(needed); i++)
		if (!strcmp(kind, needed[i]))
			return true;
	return false;
}

/*
 * libdw reads and unpacks every section that it knows, and the locations of variables are often
 * half of the file. It would also follow a link to shared DWARF without checking the build ID.
 */
static void hide(Elf_Scn *section)
{
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header))
		return;
	header.sh_type = SHT_NOBITS;
	gelf_update_shdr(section, &header);
}

static bool unpack_old_style(const struct op_elf *elf, const struct op_elf_section *s,
			     Elf_Scn *section, uint64_t limit)
{
	uint64_t size;

	return op_read_at(elf->fd, s->span.offset + strlen("ZLIB"), &size, sizeof(size)) &&
	       be64toh(size) <= limit && elf_compress_gnu(section, 0, 0) >= 0;
}

static op_must_check struct op_error *prepare(struct op_dwarf_file *file, const struct op_elf *elf,
					      size_t index)
{
	const struct op_elf_section *s = &elf->sections.v[index];
	uint64_t limit = op_min(s->span.size * RATIO_MAX + RATIO_FREE, SECTION_MAX);
	bool old_style = op_starts_with(s->name, ".zdebug_");
	Elf_Scn *section = elf_getscn(file->elf, index);
	void *memory = NULL;

	if (!old_style && !op_starts_with(s->name, ".debug_")) {
		if (!strcmp(s->name, ".gnu_debugaltlink"))
			hide(section);
		return NULL;
	}
	if (!is_needed(strchr(s->name, '_') + 1) || s->type == SHT_NOBITS) {
		hide(section);
		return NULL;
	}
	if (!op_vec_reserve(&file->unpacked, 1))
		return op_error_nomem();
	if (old_style ? !unpack_old_style(elf, s, section, limit) :
			!op_elf_inflate(file->elf, section, limit, &memory))
		return op_error_corrupt("%s is damaged or too large", s->name);
	file->unpacked.v[file->unpacked.n++] = memory;
	return NULL;
}

/* A kernel module's DWARF refers to its code and to its own sections through relocations. */
static void relocate(const struct op_elf *elf, const struct op_elf_section *relocations,
		     Elf_Data *data)
{
	struct op_symtab table = op_symtab_of_type(elf, SHT_SYMTAB);
	struct op_window window, symbols;

	op_window_init(&window, elf->fd, false);
	op_window_init(&symbols, elf->fd, false);
	for (uint64_t at = 0; at < relocations->span.size; at += sizeof(Elf64_Rela)) {
		struct op_reader r =
			op_window_at(&window, relocations->span.offset + at, sizeof(Elf64_Rela));
		uint64_t place = op_read_u64(&r), info = op_read_u64(&r), value = op_read_u64(&r);
		size_t size = ELF64_R_TYPE(info) == R_X86_64_64 ? 8 : 4;
		GElf_Sym sym;

		if (place > data->d_size || size > data->d_size - place ||
		    !op_symtab_get(elf, &table, &symbols, ELF64_R_SYM(info), &sym) ||
		    sym.st_shndx >= elf->sections.n)
			continue;
		value = htole64(value + sym.st_value + elf->sections.v[sym.st_shndx].vaddr);
		memcpy((char *)data->d_buf + place, &value, size);
	}
}

static op_must_check struct op_error *relocate_all(const struct op_dwarf_file *file,
						   const struct op_elf *elf)
{
	op_vec_each(s, &elf->sections) {
		if (!op_starts_with(s->name, ".rela.debug_") &&
		    !op_starts_with(s->name, ".rel.debug_"))
			continue;
		if (elf->machine != EM_X86_64 || s->type != SHT_RELA)
			return op_error_new(ENOTSUP, NULL, "only x86-64 modules can be relocated");

		const struct op_elf_section *target =
			op_elf_section(elf, s->name + strlen(".rela"));
		Elf_Data *data = target && is_needed(strchr(target->name, '_') + 1) ?
					 elf_getdata(elf_getscn(file->elf,
								(size_t)(target - elf->sections.v)),
						     NULL) :
					 NULL;

		if (data && data->d_buf)
			relocate(elf, s, data);
	}
	return NULL;
}

struct op_error *op_dwarf_file_init(struct op_dwarf_file *file, const struct op_elf *elf)
{
	*file = (struct op_dwarf_file){ .elf = op_elf_begin(elf->fd) };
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
	op_vec_each(memory, &file->unpacked)
		free(*memory);
	op_vec_deinit(&file->unpacked);
}
