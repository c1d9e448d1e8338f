// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/legacy/symbols.h"

#include "libop/base/search.h"
#include "libop/base/text.h"
#include "libop/elf/symtab.h"
#include "libop/kernel/kallsyms.h"

#define FIND_CURE "say where the sampled file is with --root or --image-path"

struct op_error *op_legacy_check_binary(const struct op_ident *ident, struct op_binary *binary)
{
	static const char *const problems[] = {
		[OP_BINARY_MISSING] = "cannot be found",
		[OP_BINARY_CHANGED] = "has been rebuilt",
		[OP_BINARY_FOREIGN] = "is for another architecture than the file that was sampled",
		[OP_BINARY_UNREADABLE] = "cannot be read",
		[OP_BINARY_DAMAGED] = "is damaged, or is not an ELF file",
		[OP_BINARY_AMBIGUOUS] = "is the name of several files in the image paths",
	};
	const struct op_binary_info *info = op_binary_info(binary);

	if (info->state != OP_BINARY_FOUND)
		return op_error_new(ENOENT, FIND_CURE, "%s %s, so its samples have no names",
				    ident->path, problems[info->state]);
	if (ident->mtime && info->mtime != ident->mtime)
		return op_error_new(ESTALE, FIND_CURE,
				    "%s has another modification time than the file that was "
				    "sampled, so its names may be wrong",
				    info->path);
	return NULL;
}

static bool is_stub(const struct op_function *function)
{
	return op_ends_with(function->name, "@plt");
}

bool op_legacy_has_symbols(struct op_binary *binary)
{
	size_t n;
	const struct op_function *functions = op_binary_functions(binary, &n);

	for (size_t i = 0; i < n; i++)
		if (!is_stub(&functions[i]))
			return true;
	return false;
}

bool op_legacy_function(struct op_binary *binary, uint64_t offset, struct op_function *out)
{
	size_t n, n_sections;
	const struct op_function *functions = op_binary_functions(binary, &n);
	const struct op_section *sections = op_binary_sections(binary, &n_sections);
	size_t next = op_partition_point(i, n, functions[i].start <= offset);

	if (!next || is_stub(&functions[next - 1]))
		return false;
	*out = functions[next - 1];
	for (const struct op_section *s = sections; s && s < sections + n_sections; s++)
		if (out->start - s->start < s->size)
			out->size = s->start + s->size - out->start;
	if (next < n)
		out->size = op_min(out->size, functions[next].start - out->start);
	return offset - out->start < out->size;
}

/* These symbols have no sizes, and were added with upper bounds. End each at the next one. */
static void trim_to_next(struct op_profile *profile, uint32_t image)
{
	op_profile_sort_functions(profile);

	struct op_function *v = profile->images.v[image].functions.v;

	for (size_t i = 1; i < profile->images.v[image].functions.n; i++)
		v[i - 1].size = op_min(v[i - 1].size, v[i].start - v[i - 1].start);
}

static op_must_check struct op_error *add_jit_symbol(struct op_symtab *table,
						     const Elf64_Sym *symbol,
						     struct op_profile *profile, uint32_t image)
{
	const struct op_elf *elf = table->elf;
	struct op_function function = { .name = op_symtab_name(table, symbol) };

	if (!function.name || ELF64_ST_TYPE(symbol->st_info) == STT_SECTION ||
	    symbol->st_shndx >= elf->sections.n)
		return NULL;

	const struct op_elf_section *section = &elf->sections.v[symbol->st_shndx];

	function.start = symbol->st_value + (elf->type == ET_REL ? section->sh_addr : 0);
	if (function.start - section->sh_addr >= section->span.size)
		return NULL;
	function.size = section->sh_addr + section->span.size - function.start;
	return op_profile_add_function(profile, image, &function);
}

struct op_error *op_legacy_load_jit(int fd, struct op_profile *profile, uint32_t image)
{
	op_cleanup(op_elf_deinit) struct op_elf elf;
	op_cleanup(op_symtab_deinit) struct op_symtab table;
	Elf64_Sym symbol;

	/* opjitconv may write a section for each method, so allow as many as a symbol can name. */
	if (op_elf_init_limited(&elf, fd, SHN_LORESERVE))
		op_ignore_error(op_elf_read_sections(&elf));
	op_symtab_init(&table, &elf, SHT_SYMTAB);
	for (uint64_t i = 0; op_symtab_get(&table, i, &symbol); i++)
		OP_TRY(add_jit_symbol(&table, &symbol, profile, image));
	trim_to_next(profile, image);
	return NULL;
}

struct op_error *op_legacy_load_kallsyms(struct op_profile *profile, uint32_t image)
{
	op_auto_kallsyms struct op_kallsyms list = { 0 };
	struct op_kallsym symbol;
	uint64_t text = 0;

	for (bool last = false; !last && op_kallsyms_next(&list, &symbol);) {
		if (!symbol.is_code)
			continue;
		if (!strcmp(symbol.name, "_text") || (!text && !strcmp(symbol.name, "_stext")))
			text = symbol.address;
		last = !strcmp(symbol.name, "_etext");

		struct op_function function = { .start = symbol.address - text,
						.size = last ? 0 : UINT32_MAX,
						.name = symbol.name };

		if (text)
			OP_TRY(op_profile_add_function(profile, image, &function));
	}
	trim_to_next(profile, image);
	return NULL;
}
