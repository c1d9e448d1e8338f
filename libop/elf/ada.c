// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/elf/ada.h"

#include "libop/base/text.h"
#include "libop/elf/symtab.h"

#define LIBRARY_LEVEL "_ada_" /* starts a subprogram that is a unit by itself */
#define UNIT_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789_"

enum {
	VARIABLES_MAX = 256 << 10,
	COUNTER_SIZE = 2, /* UNIT_E counts the elaborations of a package */
	CHECKSUM_SIZE = 4, /* UNITS and UNITB are the binder's checksums of a spec and a body */
};

bool op_may_be_ada(const char *name)
{
	return op_starts_with(name, LIBRARY_LEVEL) ||
	       (*name >= 'a' && *name <= 'z' && strstr(name, "__"));
}

/* The top-level unit in the first @length bytes of @name, or NULL if there is no memory. */
static const char *top_unit(struct op_ada_units *units, const char *name, size_t length)
{
	const char *dot = memmem(name, length, "__", 2);

	return op_strings_add_n(&units->names, name, dot ? (size_t)(dot - name) : length);
}

static void add_variable(struct op_ada_units *units, const char *name, uint64_t size)
{
	size_t length = strspn(name, UNIT_CHARACTERS);
	const char *rest = name + length;
	bool is_counter = size == COUNTER_SIZE && length && !strcmp(rest - 1, "_E");
	bool is_checksum = size == CHECKSUM_SIZE && (!strcmp(rest, "S") || !strcmp(rest, "B"));
	const char *unit =
		is_counter || is_checksum ? top_unit(units, name, length - is_counter) : NULL;

	if (unit)
		op_ignore_error(op_map_set(is_counter ? &units->elaborated : &units->bound,
					   (uintptr_t)unit, units));
}

void op_ada_units_add(struct op_ada_units *units, const struct op_elf *elf)
{
	struct op_symtab table;
	size_t n_read = 0;
	Elf64_Sym sym;

	op_symtab_init(&table, elf, SHT_SYMTAB);
	if (!table.count)
		op_symtab_init(&table, elf, SHT_DYNSYM);
	for (uint64_t i = 1; n_read < VARIABLES_MAX && op_symtab_get(&table, i, &sym); i++) {
		if (ELF64_ST_TYPE(sym.st_info) != STT_OBJECT || sym.st_name >= table.names.size ||
		    (sym.st_size != COUNTER_SIZE && sym.st_size != CHECKSUM_SIZE))
			continue;

		char name[256] = "";

		n_read++;
		if (op_read_at(elf->fd, table.names.offset + sym.st_name, name,
			       op_min(sizeof(name) - 1, table.names.size - sym.st_name)))
			add_variable(units, name, sym.st_size);
	}
}

void op_ada_units_deinit(struct op_ada_units *units)
{
	op_strings_deinit(&units->names);
	op_map_deinit(&units->elaborated);
	op_map_deinit(&units->bound);
}

bool op_ada_units_have(struct op_ada_units *units, const char *name)
{
	if (!op_may_be_ada(name))
		return false;
	if (op_starts_with(name, LIBRARY_LEVEL))
		name += strlen(LIBRARY_LEVEL);

	uintptr_t unit = (uintptr_t)top_unit(units, name, strspn(name, UNIT_CHARACTERS));
	uintptr_t system = (uintptr_t)op_strings_add(&units->names, "system");

	/* C may have an int called matrixB. The binder's list always has the unit System too. */
	return op_map_get(&units->elaborated, unit) ||
	       (op_map_get(&units->bound, unit) && op_map_get(&units->bound, system));
}
