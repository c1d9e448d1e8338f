// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/elf/go_module.h"

#include "libop/elf/dynamic.h"

struct module_search {
	const struct op_elf *elf;
	struct op_extent section;
	uint64_t header, names;
};

static void read_words(const struct module_search *s, uint64_t at, struct op_go_module *out)
{
	uint8_t bytes[sizeof(out->words)];
	struct op_reader r =
		op_reader_of(bytes, op_extent_read(&s->section, at, bytes, sizeof(bytes)));

	for (size_t i = 0; i < OP_GO_MODULE_WORDS; i++)
		out->words[i] = op_elf_word(s->elf, &r);
}

static bool search_contents(const struct module_search *s, struct op_go_module *out)
{
	size_t word = s->elf->word_size;
	uint8_t bytes[16 << 10];

	/* The pieces overlap by a word, since the two pointers may lie across a boundary. */
	for (uint64_t at = 0; at < OP_GO_SEARCH_MAX; at += sizeof(bytes) - word) {
		size_t size = op_extent_read(&s->section, at, bytes, sizeof(bytes));
		struct op_reader r = op_reader_of(bytes, size);

		for (uint64_t previous = 0; !r.failed;) {
			uint64_t value = op_elf_word(s->elf, &r);

			if (!r.failed && previous == s->header && value == s->names) {
				read_words(s, at + r.off - 2 * word, out);
				return true;
			}
			previous = value;
		}
		if (size < sizeof(bytes))
			break;
	}
	return false;
}

/* Moves to the next relocation that adds the load bias to a word of the section. */
static bool next_pointer(const struct module_search *s, struct op_relocations *it)
{
	while (op_relocations_next(it))
		if (!it->symbol && it->place - s->section.vaddr < s->section.span.size)
			return true;
	return false;
}

/* lld leaves a pointer as 0 in the file, and has its value only as the addend of a relocation. */
static bool search_relocations(const struct module_search *s, struct op_go_module *out)
{
	struct op_relocations it;

	op_relocations_init(&it, s->elf, NULL);
	do {
		if (!next_pointer(s, &it))
			return false;
	} while (it.addend != s->header);

	uint64_t module = it.place;

	read_words(s, module - s->section.vaddr, out);
	for (op_relocations_init(&it, s->elf, NULL); next_pointer(s, &it);) {
		uint64_t index = (it.place - module) / s->elf->word_size;

		if (index < OP_GO_MODULE_WORDS)
			out->words[index] = it.addend;
	}
	return out->words[OP_GO_MODULE_NAMES] == s->names;
}

bool op_go_module_find(const struct op_elf *elf, struct op_file_reader file, uint64_t header,
		       uint64_t names, struct op_go_module *out)
{
	/* It has a section of its own from Go 1.26 on. */
	const struct op_elf_section *section =
		op_elf_section(elf, ".go.module") ?: op_elf_section(elf, ".noptrdata");

	if (!section)
		return false;

	struct module_search s = {
		.elf = elf,
		.section = { .file = file, .span = section->span, .vaddr = section->vaddr },
		.header = header,
		.names = names,
	};

	return search_contents(&s, out) || search_relocations(&s, out);
}
