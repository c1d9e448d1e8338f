// SPDX-License-Identifier: GPL-2.0-or-later
/* The ELF reader, on small files that libelf writes. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <gelf.h>

#include "libop/elf/debug_paths.h"
#include "libop/elf/dynamic.h"
#include "libop/elf/names.h"
#include "libop/elf/symtab.h"

/* Section N lies at offset N * SLOT, and is loaded at BASE + N * SLOT. */
enum {
	SLOT = 0x200,
	BASE = 0x10000,
	CODE_SIZE = 0x80,
	BSS_SIZE = 0x1000,
	SECOND_CODE = 0x50000,
};

enum {
	NOTE = 1,
	STRINGS,
	DYNSYM,
	RELOCATIONS,
	DYNAMIC,
	TEXT,
	SECOND_TEXT,
	DEBUG_LINK,
	SECTION_NAMES,
	N_SECTIONS
};

#define ADDRESS_OF(section) (BASE + (section) * SLOT)

static const char strings[] = "\0work\0variable\0libother.so";
static const uint8_t build_id[] = { 1, 2, 3, 4, 5, 6, 7, 8 };

struct flavour {
	uint8_t class, order;
};

static const struct flavour flavours[] = { { ELFCLASS64, ELFDATA2LSB },
					   { ELFCLASS32, ELFDATA2LSB },
					   { ELFCLASS64, ELFDATA2MSB },
					   { ELFCLASS32, ELFDATA2MSB },
					   { 0 } };

struct builder {
	Elf *elf;
	uint8_t contents[N_SECTIONS][SLOT];
	size_t names_size;
};

/* Adds the next section, with room for @n entries of @type. */
static Elf_Data *add_section(struct builder *b, const char *name, GElf_Shdr header, Elf_Type type,
			     size_t n)
{
	Elf_Scn *section = elf_newscn(b->elf);
	Elf_Data *data = elf_newdata(section);
	size_t index = elf_ndxscn(section);

	data->d_buf = b->contents[index];
	data->d_type = type;
	data->d_size = header.sh_size = gelf_fsize(b->elf, type, n, EV_CURRENT);
	header.sh_offset = index * SLOT;
	header.sh_addr = header.sh_addr ?: ADDRESS_OF(index);
	header.sh_addralign = 4;
	header.sh_name = b->names_size;
	b->names_size +=
		sprintf((char *)b->contents[SECTION_NAMES] + b->names_size, "%s", name) + 1;
	assert_true(gelf_update_shdr(section, &header));
	return data;
}

static void add_dynamic_tables(struct builder *b)
{
	GElf_Sym symbols[] = {
		{ 0 },
		{ .st_name = 1,
		  .st_info = GELF_ST_INFO(STB_GLOBAL, STT_FUNC),
		  .st_shndx = TEXT,
		  .st_value = ADDRESS_OF(TEXT) + 0x10,
		  .st_size = 0x20 },
		{ .st_name = 6, .st_info = GELF_ST_INFO(STB_WEAK, STT_OBJECT) },
	};
	GElf_Rela relocation = {
		.r_offset = 0x1234,
		.r_info = GELF_R_INFO(2, R_X86_64_GLOB_DAT), /* R_386_GLOB_DAT is the same. */
		.r_addend = 0x56,
	};
	GElf_Dyn entries[] = {
		{ DT_NEEDED, { 15 } },
		{ DT_STRTAB, { ADDRESS_OF(STRINGS) } },
		{ DT_STRSZ, { sizeof(strings) } },
		{ DT_SYMTAB, { ADDRESS_OF(DYNSYM) } },
		{ DT_RELA, { ADDRESS_OF(RELOCATIONS) } },
		{ DT_NULL, { 0 } },
		{ DT_SONAME, { 1 } },
	};
	Elf_Data *data = add_section(b, ".dynstr", (GElf_Shdr){ .sh_type = SHT_STRTAB }, ELF_T_BYTE,
				     sizeof(strings));

	memcpy(data->d_buf, strings, sizeof(strings));
	data = add_section(b, ".dynsym", (GElf_Shdr){ .sh_type = SHT_DYNSYM, .sh_link = STRINGS },
			   ELF_T_SYM, OP_ARRAY_SIZE(symbols));
	for (int i = 0; i < (int)OP_ARRAY_SIZE(symbols); i++)
		assert_true(gelf_update_sym(data, i, &symbols[i]));
	data = add_section(b, ".rela.dyn",
			   (GElf_Shdr){ .sh_type = SHT_RELA, .sh_flags = SHF_ALLOC }, ELF_T_RELA,
			   1);
	assert_true(gelf_update_rela(data, 0, &relocation));
	data = add_section(b, ".dynamic", (GElf_Shdr){ .sh_type = SHT_DYNAMIC }, ELF_T_DYN,
			   OP_ARRAY_SIZE(entries));
	for (int i = 0; i < (int)OP_ARRAY_SIZE(entries); i++)
		assert_true(gelf_update_dyn(data, i, &entries[i]));
}

static void add_sections(struct builder *b)
{
	GElf_Shdr code = { .sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC | SHF_EXECINSTR };
	const Elf32_Nhdr note = { .n_namesz = 4,
				  .n_descsz = sizeof(build_id),
				  .n_type = NT_GNU_BUILD_ID };
	uint8_t *bytes = b->contents[NOTE];

	add_section(b, ".note", (GElf_Shdr){ .sh_type = SHT_NOTE }, ELF_T_BYTE, 24)->d_type =
		ELF_T_NHDR;
	memcpy(bytes, &note, sizeof(note));
	memcpy(bytes + 12, "GNU", 4);
	memcpy(bytes + 16, build_id, sizeof(build_id));
	add_dynamic_tables(b);
	add_section(b, ".text", code, ELF_T_BYTE, CODE_SIZE);
	code.sh_addr = SECOND_CODE;
	add_section(b, ".second", code, ELF_T_BYTE, CODE_SIZE);
	add_section(b, ".gnu_debuglink", (GElf_Shdr){ .sh_type = SHT_PROGBITS }, ELF_T_BYTE, 12);
	memcpy(b->contents[DEBUG_LINK], "../a.db\0\x11\x22\x33\x44", 12);
	add_section(b, ".shstrtab", (GElf_Shdr){ .sh_type = SHT_STRTAB }, ELF_T_BYTE, SLOT);
}

/* The first code segment ends in .bss, so by p_memsz it would cover the second one's offsets. */
static void add_segments(struct builder *b)
{
	/* clang-format off */
	GElf_Phdr segments[] = {
		/* type, flags, offset, vaddr, paddr, filesz, memsz, align */
		{ PT_LOAD, PF_R, 0, BASE, 0, TEXT * SLOT, TEXT * SLOT, 4 },
		{ PT_LOAD, PF_X, TEXT * SLOT, ADDRESS_OF(TEXT), 0, CODE_SIZE, BSS_SIZE, 4 },
		{ PT_LOAD, PF_X, SECOND_TEXT * SLOT, SECOND_CODE, 0, CODE_SIZE, CODE_SIZE, 4 },
		{ PT_NOTE, PF_R, NOTE * SLOT, ADDRESS_OF(NOTE), 0, 24, 24, 4 },
		{ PT_DYNAMIC, PF_R, DYNAMIC * SLOT, ADDRESS_OF(DYNAMIC), 0, SLOT, SLOT, 4 },
	};
	/* clang-format on */

	assert_non_null(gelf_newphdr(b->elf, OP_ARRAY_SIZE(segments)));
	for (int i = 0; i < (int)OP_ARRAY_SIZE(segments); i++)
		assert_true(gelf_update_phdr(b->elf, i, &segments[i]));
}

/* Returns the descriptor of a new file. Its section table comes last. */
static int build(const struct flavour *f, uint16_t type)
{
	int fd = op_memory_file(NULL, 0);
	bool is_32bit = f->class == ELFCLASS32;
	struct builder b = { .names_size = 1 };
	GElf_Ehdr header;

	elf_version(EV_CURRENT);
	b.elf = elf_begin(fd, ELF_C_WRITE, NULL);
	assert_non_null(gelf_newehdr(b.elf, f->class));
	add_segments(&b);
	add_sections(&b);
	assert_non_null(gelf_getehdr(b.elf, &header));
	header.e_ident[EI_DATA] = f->order;
	header.e_version = EV_CURRENT;
	header.e_type = type;
	header.e_machine = is_32bit ? EM_386 : EM_X86_64;
	header.e_entry = ADDRESS_OF(TEXT) + 4;
	header.e_phoff = sizeof(Elf64_Ehdr);
	header.e_shoff = N_SECTIONS * SLOT;
	header.e_shstrndx = SECTION_NAMES;
	assert_true(gelf_update_ehdr(b.elf, &header));
	elf_flagelf(b.elf, ELF_C_SET, ELF_F_LAYOUT);
	assert_true(elf_update(b.elf, ELF_C_WRITE) > 0);
	elf_end(b.elf);
	return fd;
}

static void read_all(struct op_elf *elf, int fd)
{
	assert_true(op_elf_init(elf, fd));
	assert_null(op_elf_read_sections(elf));
}

/* Overwrites a field of a little-endian file. */
static void patch(int fd, size_t offset, size_t size, uint64_t value)
{
	value = htole64(value);
	assert_int_equal(pwrite(fd, &value, size, (off_t)offset), size);
}

#define PATCH_HEADER(fd, field, value) \
	patch(fd, offsetof(Elf64_Ehdr, field), sizeof(((Elf64_Ehdr *)0)->field), value)
#define PATCH_SECTION(fd, index, field, value)                                                   \
	patch(fd, N_SECTIONS *SLOT + (index) * sizeof(Elf64_Shdr) + offsetof(Elf64_Shdr, field), \
	      sizeof(((Elf64_Shdr *)0)->field), value)

static void assert_message(struct op_error *err, const char *message)
{
	assert_non_null(err);
	assert_string_equal(err->message, message);
	op_error_destroy(err);
}

static void headers_are_read_in_each_class_and_byte_order(void **state)
{
	for (const struct flavour *f = flavours; f->class; f++) {
		op_cleanup(op_elf_close) struct op_elf elf;
		struct op_debug_link link;

		assert_true(op_elf_init(&elf, build(f, ET_DYN)));
		assert_int_equal(elf.word_size, f->class == ELFCLASS32 ? 4 : 8);
		assert_int_equal(elf.big_endian, f->order == ELFDATA2MSB);
		assert_int_equal(elf.type, ET_DYN);
		assert_int_equal(elf.entry, ADDRESS_OF(TEXT) + 4);
		assert_int_equal(elf.segments.n, 5);
		assert_int_equal(elf.segments.v[1].memory_size, BSS_SIZE);
		assert_true(op_elf_has_id(&elf, build_id, sizeof(build_id)));
		assert_null(op_elf_read_sections(&elf));
		assert_int_equal(elf.sections.n, N_SECTIONS);
		assert_ptr_equal(op_elf_section(&elf, ".second"), &elf.sections.v[SECOND_TEXT]);
		assert_int_equal(elf.sections.v[SECOND_TEXT].vaddr, SECOND_CODE);
		assert_true(op_read_debug_link(&elf, &link));
		assert_string_equal(link.name, "a.db");
		assert_int_equal(link.crc, elf.big_endian ? 0x11223344 : 0x44332211);
	}
}

static void assert_dynamic_symbols(const struct op_elf *elf)
{
	op_cleanup(op_symtab_deinit) struct op_symtab table;
	Elf64_Sym symbol;

	op_symtab_init(&table, elf, SHT_DYNSYM);
	assert_true(op_symtab_get(&table, 0, &symbol));
	assert_null(op_symtab_name(&table, &symbol));
	assert_true(op_symtab_get(&table, 1, &symbol));
	assert_string_equal(op_symtab_name(&table, &symbol), "work");
	assert_int_equal(symbol.st_value, ADDRESS_OF(TEXT) + 0x10);
	assert_int_equal(symbol.st_size, 0x20);
	assert_int_equal(symbol.st_shndx, TEXT);
	assert_true(op_symtab_get(&table, 2, &symbol));
	assert_string_equal(op_symtab_name(&table, &symbol), "variable");
	assert_int_equal(symbol.st_info, ELF64_ST_INFO(STB_WEAK, STT_OBJECT));
	assert_false(op_symtab_get(&table, table.count, &symbol));
	symbol.st_name = sizeof(strings);
	assert_null(op_symtab_name(&table, &symbol));
}

static void tables_are_read_in_each_class_and_byte_order(void **state)
{
	for (const struct flavour *f = flavours; f->class; f++) {
		op_cleanup(op_elf_close) struct op_elf elf;
		struct op_relocations relocation;
		struct op_dynamic entry;

		/* Before the sections are read, the dynamic section leads to the symbols. */
		assert_true(op_elf_init(&elf, build(f, ET_DYN)));
		assert_dynamic_symbols(&elf);
		assert_null(op_elf_read_sections(&elf));
		assert_dynamic_symbols(&elf);

		op_dynamic_init(&entry, &elf);
		assert_true(op_dynamic_next(&entry));
		assert_int_equal(entry.tag, DT_NEEDED);
		assert_string_equal(strings + entry.value, "libother.so");
		for (int i = 0; i < 4; i++)
			assert_true(op_dynamic_next(&entry));
		assert_false(op_dynamic_next(&entry));

		op_relocations_init(&relocation, &elf, NULL);
		assert_true(op_relocations_next(&relocation));
		assert_int_equal(relocation.place, 0x1234);
		assert_int_equal(relocation.type, elf.arch->glob_dat);
		assert_int_equal(relocation.symbol, 2);
		assert_int_equal(relocation.addend, 0x56);
		assert_false(op_relocations_next(&relocation));
	}
}

static void only_bytes_in_the_file_have_an_offset(void **state)
{
	for (const struct flavour *f = flavours; f->class; f++) {
		op_cleanup(op_elf_close) struct op_elf elf;
		uint64_t bss = ADDRESS_OF(TEXT) + CODE_SIZE, result = 0;

		read_all(&elf, build(f, ET_DYN));
		assert_true(op_loads_offset(elf.loads, elf.n_loads, bss - 1, &result));
		assert_int_equal(result, TEXT * SLOT + CODE_SIZE - 1);
		assert_int_equal(op_elf_span_at(&elf, bss - 1).offset, result);
		assert_int_equal(op_elf_span_at(&elf, bss - 1).size, 1);
		assert_false(op_loads_offset(elf.loads, elf.n_loads, bss, &result));
		assert_int_equal(op_elf_span_at(&elf, bss).size, 0);
		assert_true(op_loads_vaddr(elf.loads, elf.n_loads, SECOND_TEXT * SLOT, &result));
		assert_int_equal(result, SECOND_CODE);
		/* Data can be read, but is not code. */
		assert_int_equal(op_elf_span_at(&elf, ADDRESS_OF(STRINGS)).offset, STRINGS * SLOT);
		assert_false(op_loads_offset(elf.loads, elf.n_loads, ADDRESS_OF(STRINGS), &result));
	}
}

static void a_relocatable_file_is_laid_out_like_a_module(void **state)
{
	op_cleanup(op_elf_close) struct op_elf elf;

	read_all(&elf, build(flavours, ET_REL));
	assert_int_equal(elf.n_loads, 1);
	assert_int_equal(elf.loads[0].size, 2 * CODE_SIZE);
	assert_int_equal(elf.sections.v[SECOND_TEXT].vaddr, CODE_SIZE);
	assert_int_equal(elf.sections.v[SECOND_TEXT].sh_addr, SECOND_CODE);
	assert_int_equal(op_elf_span_at(&elf, CODE_SIZE + 1).offset, SECOND_TEXT * SLOT + 1);
}

static void a_truncated_file_keeps_what_is_left(void **state)
{
	for (const struct flavour *f = flavours; f->class; f++) {
		op_auto_close int fd = build(f, ET_DYN);

		for (off_t size = lseek(fd, 0, SEEK_END) - 1; size >= 0; size -= 7) {
			op_cleanup(op_elf_deinit) struct op_elf elf;
			uint64_t left = (uint64_t)op_max(size - TEXT * SLOT, (off_t)0);

			assert_int_equal(ftruncate(fd, size), 0);
			assert_int_equal(op_elf_init(&elf, fd), size >= (off_t)sizeof(Elf64_Ehdr));
			assert_message(op_elf_read_sections(&elf),
				       elf.word_size ? "it is cut short" : "it is not an ELF file");
			assert_int_equal(elf.id_size != 0, size >= NOTE * SLOT + 24);
			assert_int_equal(op_elf_span_at(&elf, ADDRESS_OF(TEXT)).size,
					 op_min(left, (uint64_t)CODE_SIZE));
		}
	}
}

static bool is_elf(int fd)
{
	op_cleanup(op_elf_deinit) struct op_elf elf;

	return op_elf_init(&elf, fd);
}

static void counts_beyond_the_limits_are_refused(void **state)
{
	op_auto_close int fd = build(flavours, ET_DYN);
	op_cleanup(op_elf_deinit) struct op_elf elf;

	PATCH_HEADER(fd, e_phnum, OP_ELF_SEGMENTS_MAX + 1);
	assert_false(is_elf(fd));
	PATCH_HEADER(fd, e_phnum, OP_ELF_SEGMENTS_MAX);
	PATCH_HEADER(fd, e_shnum, OP_ELF_SECTIONS_MAX);
	assert_true(is_elf(fd));
	PATCH_HEADER(fd, e_shnum, OP_ELF_SECTIONS_MAX + 1);
	assert_false(is_elf(fd));
	assert_true(op_elf_init_limited(&elf, fd, OP_ELF_SECTIONS_MAX + 1));
	/* With a section table, 0 says that the count is too large for the field. */
	PATCH_HEADER(fd, e_shnum, 0);
	assert_false(is_elf(fd));
}

static void assert_sections_fail(int fd, const char *message)
{
	op_cleanup(op_elf_deinit) struct op_elf elf;

	assert_true(op_elf_init(&elf, fd));
	assert_message(op_elf_read_sections(&elf), message);
	assert_int_equal(elf.sections.n, 0);
	assert_int_equal(elf.n_loads, 2);
}

static void a_damaged_section_table_is_dropped(void **state)
{
	op_auto_close int fd = build(flavours, ET_DYN);

	PATCH_SECTION(fd, TEXT, sh_size, UINT64_MAX - 8);
	assert_sections_fail(fd, "section 6 lies beyond its end");
	assert_int_equal(ftruncate(fd, 2 * OP_ELF_SECTION_NAMES_MAX), 0);
	PATCH_SECTION(fd, SECTION_NAMES, sh_size, OP_ELF_SECTION_NAMES_MAX + 1);
	assert_sections_fail(fd, "its section table is damaged");
	PATCH_HEADER(fd, e_shstrndx, N_SECTIONS);
	assert_sections_fail(fd, "its section table is damaged");
}

static void a_table_with_too_many_functions_is_dropped(void **state)
{
	op_cleanup(op_elf_close) struct op_elf elf;
	struct op_names names;

	read_all(&elf, build(flavours, ET_DYN));

	struct op_name_sources sources = { .binary = &elf, .loads = elf.loads, .n_loads = 2 };

	assert_message(op_names_init(&names, &sources), "it has more than 0 functions");
	op_names_deinit(&names);
	sources.limit = 1;
	assert_null(op_names_init(&names, &sources));
	assert_int_equal(names.symbols.all.n, 1);
	op_names_deinit(&names);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(headers_are_read_in_each_class_and_byte_order),
		cmocka_unit_test(tables_are_read_in_each_class_and_byte_order),
		cmocka_unit_test(only_bytes_in_the_file_have_an_offset),
		cmocka_unit_test(a_relocatable_file_is_laid_out_like_a_module),
		cmocka_unit_test(a_truncated_file_keeps_what_is_left),
		cmocka_unit_test(counts_beyond_the_limits_are_refused),
		cmocka_unit_test(a_damaged_section_table_is_dropped),
		cmocka_unit_test(a_table_with_too_many_functions_is_dropped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
