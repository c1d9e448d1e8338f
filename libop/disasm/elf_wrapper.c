// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/disasm/elf_wrapper.h"

#include <gelf.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
	SECTION_TEXT = 1,
	SECTION_STRINGS,
};

struct wrapper {
	const struct op_bytes *bytes;
	const char *name;
	const struct op_label *labels;
	size_t n_labels;
	Elf *elf;
	struct op_buffer strings, symbols;
};

static Elf_Data *add_section(struct wrapper *w, GElf_Shdr header, const struct op_buffer *contents)
{
	Elf_Scn *section = elf_newscn(w->elf);
	Elf_Data *data = section ? elf_newdata(section) : NULL;

	if (!data || !gelf_update_shdr(section, &header))
		return NULL;
	data->d_buf = contents->data;
	data->d_size = contents->size;
	data->d_type = header.sh_type == SHT_SYMTAB ? ELF_T_SYM : ELF_T_BYTE;
	data->d_align = header.sh_type == SHT_SYMTAB ? 8 : 1;
	return data;
}

static bool set_symbol(struct wrapper *w, Elf_Data *table, size_t index, struct op_label label,
		       uint16_t section)
{
	GElf_Sym symbol = { .st_name = op_put_string(&w->strings, label.name),
			    .st_info = GELF_ST_INFO(STB_GLOBAL, STT_FUNC),
			    .st_shndx = section,
			    .st_value = label.address,
			    .st_size = label.size };

	return gelf_update_sym(table, (int)index, &symbol);
}

static bool add_sections(struct wrapper *w)
{
	const struct op_bytes *bytes = w->bytes;
	size_t entry = gelf_fsize(w->elf, ELF_T_SYM, 1, EV_CURRENT), n = 1;
	size_t room = entry * (w->n_labels + 2);
	void *symbols = op_buffer_extend(&w->symbols, room);

	if (!symbols)
		return false;
	memset(symbols, 0, room);
	op_put_string(&w->strings, "");

	GElf_Shdr text = { .sh_name = op_put_string(&w->strings, ".text"),
			   .sh_type = SHT_PROGBITS,
			   .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
			   .sh_addr = bytes->address };
	GElf_Shdr strtab = { .sh_name = op_put_string(&w->strings, ".strtab"),
			     .sh_type = SHT_STRTAB };
	GElf_Shdr symtab = { .sh_name = op_put_string(&w->strings, ".symtab"),
			     .sh_type = SHT_SYMTAB,
			     .sh_link = SECTION_STRINGS,
			     .sh_info = 1,
			     .sh_entsize = entry };
	Elf_Data *strings =
		add_section(w, text, &bytes->buffer) ? add_section(w, strtab, &w->strings) : NULL;
	Elf_Data *table = strings ? add_section(w, symtab, &w->symbols) : NULL;
	const struct op_label function = { .address = bytes->address,
					   .size = bytes->buffer.size,
					   .name = w->name };
	bool ok = table && set_symbol(w, table, n++, function, SECTION_TEXT);

	for (size_t i = 0; ok && i < w->n_labels; i++)
		if (w->labels[i].address != bytes->address)
			ok = set_symbol(w, table, n++, w->labels[i], SHN_ABS);
	if (!ok || w->strings.failed)
		return false;
	table->d_size = n * entry;
	strings->d_buf = w->strings.data;
	strings->d_size = w->strings.size;
	return true;
}

static bool write_elf(struct wrapper *w)
{
	GElf_Ehdr header;

	if (!gelf_newehdr(w->elf, w->bytes->word_size == 4 ? ELFCLASS32 : ELFCLASS64) ||
	    !gelf_getehdr(w->elf, &header))
		return false;
	header.e_ident[EI_DATA] = ELFDATA2LSB;
	header.e_type = ET_EXEC;
	header.e_machine = w->bytes->machine;
	header.e_version = EV_CURRENT;
	header.e_shstrndx = SECTION_STRINGS;
	return gelf_update_ehdr(w->elf, &header) && add_sections(w) &&
	       elf_update(w->elf, ELF_C_WRITE) > 0;
}

struct op_error *op_wrap_code(const struct op_bytes *bytes, const char *name,
			      const struct op_label *labels, size_t n_labels, int *fd)
{
	op_auto_close int file = memfd_create("code", MFD_CLOEXEC);

	if (file < 0 || fchmod(file, S_IRUSR | S_IWUSR) < 0)
		return op_error_os(errno, "use --source alone", "cannot make a file for objdump");
	elf_version(EV_CURRENT);

	struct wrapper w = { .bytes = bytes,
			     .name = name,
			     .labels = labels,
			     .n_labels = n_labels,
			     .elf = elf_begin(file, ELF_C_WRITE, NULL) };
	bool written = w.elf && write_elf(&w);

	elf_end(w.elf);
	op_buffer_deinit(&w.strings);
	op_buffer_deinit(&w.symbols);
	if (!written)
		return op_error_new(EIO, "use --source alone", "cannot make a file for objdump: %s",
				    elf_errmsg(-1));
	*fd = op_take_fd(file);
	return NULL;
}
