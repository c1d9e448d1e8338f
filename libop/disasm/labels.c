// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/disasm/labels.h"

#include "libop/base/search.h"
#include "libop/elf/dynamic.h"
#include "libop/elf/symtab.h"
#include "libop/kernel/kallsyms.h"
#include "libop/kernel/modules.h"

/* kallsyms has no sizes. This keeps a module's last symbol from covering the gap after it. */
#define KERNEL_SYMBOL_MAX (256 << 10)

struct op_error *op_labels_add(struct op_labels *labels, struct op_label label)
{
	label.name = op_strings_add(&labels->names, label.name);
	labels->sorted = false;
	return label.name ? op_vec_push(&labels->all, label) : op_error_nomem();
}

/* Adds a label with the name of @symbol, unless that has none. */
static op_must_check struct op_error *add_symbol(struct op_labels *labels, struct op_symtab *table,
						 const Elf64_Sym *symbol, struct op_label label)
{
	label.name = op_symtab_name(table, symbol);
	return label.name ? op_labels_add(labels, label) : NULL;
}

static op_must_check struct op_error *add_variables(struct op_labels *labels,
						    struct op_symtab *table)
{
	Elf64_Sym symbol;

	for (uint64_t i = 0; op_symtab_get(table, i, &symbol); i++) {
		struct op_label label = { .address = symbol.st_value, .size = symbol.st_size ?: 1 };

		if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_shndx != SHN_UNDEF &&
		    symbol.st_shndx != SHN_ABS)
			OP_TRY(add_symbol(labels, table, &symbol, label));
	}
	return NULL;
}

/* Labels each GOT slot with the name of the symbol whose address it receives. */
static op_must_check struct op_error *add_slots(struct op_labels *labels, struct op_symtab *dynsym)
{
	const struct op_elf_arch *arch = dynsym->elf->arch;
	struct op_relocations it;
	Elf64_Sym symbol;

	for (op_relocations_init(&it, dynsym->elf, NULL); op_relocations_next(&it);)
		if (it.section->type == SHT_RELA &&
		    (it.type == arch->glob_dat || it.type == arch->jump_slot) &&
		    op_symtab_get(dynsym, it.symbol, &symbol))
			OP_TRY(add_symbol(labels, dynsym, &symbol,
					  (struct op_label){ .address = it.place, .size = 1 }));
	return NULL;
}

struct op_error *op_labels_add_data(struct op_labels *labels, const char *path)
{
	op_cleanup(op_elf_close) struct op_elf elf;

	if (!op_elf_open(&elf, path) || elf.type == ET_REL)
		return NULL;

	op_cleanup(op_symtab_deinit) struct op_symtab symtab, dynsym;

	op_symtab_init(&symtab, &elf, SHT_SYMTAB);
	op_symtab_init(&dynsym, &elf, SHT_DYNSYM);
	OP_TRY(add_variables(labels, &symtab));
	OP_TRY(add_variables(labels, &dynsym));
	return add_slots(labels, &dynsym);
}

static op_must_check struct op_error *add_kernel_symbol(struct op_labels *labels, uint64_t address,
							const char *name)
{
	const struct op_label label = { .address = address,
					.size = KERNEL_SYMBOL_MAX,
					.name = name };

	return address ? op_labels_add(labels, label) : NULL;
}

struct op_error *op_labels_add_kernel(struct op_labels *labels)
{
	op_auto_kallsyms struct op_kallsyms list = { 0 };
	op_auto_vec op_loaded_modules modules = { 0 };
	struct op_kallsym symbol;

	while (op_kallsyms_next(&list, &symbol))
		if (*symbol.name != '$') /* a mapping symbol */
			OP_TRY(add_kernel_symbol(labels, symbol.address, symbol.name));
	OP_TRY(op_list_modules(&modules));
	op_vec_each(module, &modules)
		OP_TRY(add_kernel_symbol(labels, op_module_plt(module->name), OP_MODULE_PLT));
	return NULL;
}

/* Of aliases, the plainest comes first: "memcpy" before "__memcpy". */
static int compare_labels(const void *left, const void *right)
{
	const struct op_label *a = left, *b = right;
	int order = op_cmp(a->address, b->address) ?: op_cmp(b->size, a->size);

	if (order)
		return order;
	return op_cmp(strspn(a->name, "_"), strspn(b->name, "_")) ?: strcmp(a->name, b->name);
}

void op_labels_sort(struct op_labels *labels)
{
	if (labels->sorted)
		return;
	op_vec_sort(&labels->all, compare_labels);
	op_vec_keep(label, &labels->all,
		    label == labels->all.v || label[-1].address != label->address);
	labels->sorted = true;
}

bool op_labels_find(struct op_labels *labels, uint64_t address, struct op_label *out)
{
	op_labels_sort(labels);

	size_t next = op_partition_point(i, labels->all.n, labels->all.v[i].address <= address);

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
