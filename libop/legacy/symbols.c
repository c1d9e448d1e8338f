// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/legacy/symbols.h"

#include <gelf.h>

#include "libop/base/file.h"
#include "libop/base/text.h"

#define FIND_CURE "say where the sampled file is with --root or --image-path"

OP_DEFINE_CLEANUP(Elf *, elf_end)

struct op_error *op_legacy_check_binary(const struct op_ident *ident, struct op_binary *binary)
{
	static const char *const problems[] = {
		[OP_BINARY_MISSING] = "cannot be found",
		[OP_BINARY_CHANGED] = "has been rebuilt",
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
	size_t n, n_sections, next = 0;
	const struct op_function *functions = op_binary_functions(binary, &n);
	const struct op_section *sections = op_binary_sections(binary, &n_sections);

	for (size_t high = n; next < high;) {
		if (functions[(next + high) / 2].start <= offset)
			next = (next + high) / 2 + 1;
		else
			high = (next + high) / 2;
	}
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

/* Gives each function with no size all the room up to the next one, within its own size. */
static void close_gaps(struct op_profile *profile, uint32_t image)
{
	op_profile_settle(profile);

	struct op_function *v = profile->images.v[image].functions.v;

	for (size_t i = 1; i < profile->images.v[image].functions.n; i++)
		v[i - 1].size = op_min(v[i - 1].size, v[i].start - v[i - 1].start);
}

static op_must_check struct op_error *add_jit_symbol(Elf *elf, const GElf_Sym *symbol,
						     size_t strings, struct op_profile *profile,
						     uint32_t image)
{
	const char *name = elf_strptr(elf, strings, symbol->st_name);
	GElf_Ehdr file;
	GElf_Shdr section;

	if (!name || !*name || !gelf_getehdr(elf, &file) ||
	    GELF_ST_TYPE(symbol->st_info) == STT_SECTION || !symbol->st_shndx ||
	    !gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &section))
		return NULL;

	uint64_t start = symbol->st_value + (file.e_type == ET_REL ? section.sh_addr : 0);

	if (start - section.sh_addr >= section.sh_size)
		return NULL;
	return op_profile_add_function(
		profile, image,
		&(struct op_function){ start, section.sh_addr + section.sh_size - start, name });
}

struct op_error *op_legacy_load_jit(int fd, struct op_profile *profile, uint32_t image)
{
	elf_version(EV_CURRENT);

	op_cleanup(elf_endp) Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	GElf_Shdr header;
	GElf_Sym symbol;

	for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_SYMTAB)
			continue;

		Elf_Data *data = elf_getdata(section, NULL);

		for (int i = 0; data && gelf_getsym(data, i, &symbol); i++)
			OP_TRY(add_jit_symbol(elf, &symbol, header.sh_link, profile, image));
	}
	close_gaps(profile, image);
	return NULL;
}

struct op_error *op_legacy_load_kallsyms(struct op_profile *profile, uint32_t image)
{
	op_auto_fclose FILE *file = fopen("/proc/kallsyms", "re");
	op_auto_free char *line = NULL;
	uint64_t text = 0;

	for (size_t room = 0; file && getline(&line, &room, file) > 0;) {
		char *rest;
		uint64_t address = strtoull(line, &rest, 16);

		if (strlen(rest) < strlen(" T x") || !strchr("tTwW", rest[1]))
			continue;

		char *name = rest + strlen(" T ");

		name[strcspn(name, "\n")] = '\0';
		if (!strcmp(name, "_text") || (!text && !strcmp(name, "_stext")))
			text = address;

		bool last = !strcmp(name, "_etext");

		if (text)
			OP_TRY(op_profile_add_function(profile, image,
						       &(struct op_function){ address - text,
									      last ? 0 : UINT32_MAX,
									      name }));
		if (last)
			break;
	}
	close_gaps(profile, image);
	return NULL;
}
