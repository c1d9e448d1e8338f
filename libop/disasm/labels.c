// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/disasm/labels.h"

#include "libop/base/file.h"
#include "libop/elf/elf.h"
#include "libop/kernel/kallsyms.h"

/* kallsyms has no sizes: a symbol reaches to the next one, but not across the gap after an image. */
#define KERNEL_SYMBOL_MAX (256 << 10)

OP_DEFINE_CLEANUP(Elf *, elf_end)

struct op_error *op_labels_add(struct op_labels *labels, struct op_label label)
{
	label.name = op_strings_add(&labels->names, label.name);
	labels->sorted = false;
	return label.name ? op_vec_push(&labels->all, label) : op_error_nomem();
}

static op_must_check struct op_error *add_variables(struct op_labels *labels, Elf *elf,
						    Elf_Data *symbols, size_t strings)
{
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
		if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_shndx == SHN_UNDEF ||
		    symbol.st_shndx == SHN_ABS)
			continue;

		const char *name = elf_strptr(elf, strings, symbol.st_name);

		if (name && *name)
			OP_TRY(op_labels_add(
				labels,
				(struct op_label){ symbol.st_value, symbol.st_size ?: 1, name }));
	}
	return NULL;
}

/* A slot that the loader fills with a symbol's address goes by that symbol's name. */
static op_must_check struct op_error *add_slots(struct op_labels *labels, Elf *elf,
						Elf_Data *relocations, size_t link)
{
	Elf_Scn *table = elf_getscn(elf, link);
	GElf_Shdr header;
	GElf_Rela relocation;
	GElf_Sym symbol;

	if (!table || !gelf_getshdr(table, &header) || header.sh_type != SHT_DYNSYM)
		return NULL;

	Elf_Data *symbols = elf_getdata(table, NULL);

	for (int i = 0; symbols && gelf_getrela(relocations, i, &relocation); i++) {
		uint64_t type = GELF_R_TYPE(relocation.r_info);

		if ((type != R_X86_64_GLOB_DAT && type != R_X86_64_JUMP_SLOT) ||
		    !gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol))
			continue;

		const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);

		if (name && *name)
			OP_TRY(op_labels_add(labels,
					     (struct op_label){ relocation.r_offset, 1, name }));
	}
	return NULL;
}

struct op_error *op_labels_add_data(struct op_labels *labels, const char *path)
{
	op_auto_close int fd = path ? op_open_regular(AT_FDCWD, path, 0, NULL) : -1;
	op_cleanup(elf_endp) Elf *elf = fd < 0 ? NULL : op_elf_begin(fd);
	GElf_Ehdr file;
	GElf_Shdr header;

	if (!elf || !gelf_getehdr(elf, &file) || file.e_type == ET_REL)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header))
			continue;
		if (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM)
			OP_TRY(add_variables(labels, elf, elf_getdata(section, NULL),
					     header.sh_link));
		else if (header.sh_type == SHT_RELA && header.sh_flags & SHF_ALLOC &&
			 file.e_machine == EM_X86_64)
			OP_TRY(add_slots(labels, elf, elf_getdata(section, NULL), header.sh_link));
	}
	return NULL;
}

struct kernel_reader {
	struct op_labels *labels;
	struct op_error *err;
};

static bool add_kernel_symbol(void *data, const struct op_kallsym *symbol)
{
	struct kernel_reader *r = data;

	if (symbol->address)
		r->err = op_labels_add(
			r->labels,
			(struct op_label){ symbol->address, KERNEL_SYMBOL_MAX, symbol->name });
	return !r->err;
}

struct op_error *op_labels_add_kernel(struct op_labels *labels)
{
	struct kernel_reader r = { .labels = labels };

	op_kallsyms_each(add_kernel_symbol, &r);
	return r.err;
}

/* Of aliases, the plainest comes first: "memcpy" before "__memcpy". */
static int compare_labels(const void *left, const void *right)
{
	const struct op_label *a = left, *b = right;

	return op_cmp(a->address, b->address)				  ?:
		       op_cmp(b->size, a->size)				  ?:
		       op_cmp(strspn(a->name, "_"), strspn(b->name, "_")) ?:
									    strcmp(a->name, b->name);
}

void op_labels_sort(struct op_labels *labels)
{
	size_t kept = 0;

	if (labels->sorted)
		return;
	op_vec_sort(&labels->all, compare_labels);
	op_vec_each(label, &labels->all)
		if (!kept || labels->all.v[kept - 1].address != label->address)
			labels->all.v[kept++] = *label;
	labels->all.n = kept;
	labels->sorted = true;
}

bool op_labels_find(struct op_labels *labels, uint64_t address, struct op_label *out)
{
	size_t next = 0;

	op_labels_sort(labels);
	for (size_t high = labels->all.n; next < high;) {
		size_t middle = (next + high) / 2;

		if (labels->all.v[middle].address <= address)
			next = middle + 1;
		else
			high = middle;
	}
	if (!next)
		return false;
	*out = labels->all.v[next - 1];
	return address - out->address < out->size;
}

void op_labels_deinit(struct op_labels *labels)
{
	op_vec_deinit(&labels->all);
	op_strings_deinit(&labels->names);
}
