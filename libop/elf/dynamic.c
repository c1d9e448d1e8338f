// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/elf/dynamic.h"

void op_dynamic_init(struct op_dynamic *it, const struct op_elf *elf)
{
	const struct op_elf_segment *p = op_elf_segment(elf, PT_DYNAMIC);

	it->elf = elf;
	it->entries = p ? op_elf_segment_span(p) : (struct op_span){ 0 };
	it->next = 0;
	op_window_init(&it->window, elf->fd, elf->big_endian);
}

bool op_dynamic_next(struct op_dynamic *it)
{
	size_t word = it->elf->word_size;
	struct op_reader r = op_window_entry(&it->window, it->entries, it->next++, 2 * word);

	it->tag = op_elf_word(it->elf, &r);
	it->value = op_elf_word(it->elf, &r);
	return !r.failed && it->tag != DT_NULL && it->next <= OP_DYNAMIC_ENTRIES_MAX;
}

/* The value of the first entry with @tag, or 0. */
static uint64_t value_of(const struct op_elf *elf, uint64_t tag)
{
	struct op_dynamic it;

	for (op_dynamic_init(&it, elf); op_dynamic_next(&it);)
		if (it.tag == tag)
			return it.value;
	return 0;
}

static struct op_span table_at(const struct op_elf *elf, uint64_t vaddr, uint64_t size)
{
	struct op_span span = op_elf_span_at(elf, vaddr);

	span.size = vaddr ? op_min(span.size, size) : 0;
	return span;
}

struct op_span op_dynamic_strings(const struct op_elf *elf)
{
	return table_at(elf, value_of(elf, DT_STRTAB), value_of(elf, DT_STRSZ));
}

static bool points_to_table(uint64_t tag)
{
	return tag == DT_STRTAB || tag == DT_HASH || tag == DT_GNU_HASH || tag == DT_VERSYM ||
	       tag == DT_VERDEF || tag == DT_VERNEED || tag == DT_RELA || tag == DT_REL ||
	       tag == DT_JMPREL;
}

/* No entry gives the size of the symbol table, so it is taken to end where the next one starts. */
struct op_span op_dynamic_symbols(const struct op_elf *elf)
{
	uint64_t start = value_of(elf, DT_SYMTAB), size = 0;
	struct op_dynamic it;

	for (op_dynamic_init(&it, elf); op_dynamic_next(&it);)
		if (points_to_table(it.tag) && it.value > start)
			size = op_min(size ?: UINT64_MAX, it.value - start);
	return table_at(elf, start, size);
}

void op_relocations_init(struct op_relocations *it, const struct op_elf *elf,
			 const struct op_elf_section *section)
{
	it->elf = elf;
	it->all_dynamic = !section;
	it->section = section ?: elf->sections.v;
	it->next = it->total = it->implicit_addends = it->skipped_at = it->n_skipped = 0;
	op_window_init(&it->window, elf->fd, elf->big_endian);
}

void op_relocations_skip_relative(struct op_relocations *it)
{
	struct op_dynamic dynamic;

	for (op_dynamic_init(&dynamic, it->elf); op_dynamic_next(&dynamic);) {
		if (dynamic.tag == DT_RELA || dynamic.tag == DT_REL)
			it->skipped_at = dynamic.value;
		else if (dynamic.tag == DT_RELACOUNT || dynamic.tag == DT_RELCOUNT)
			it->n_skipped = dynamic.value;
	}
}

/* SHT_REL keeps the addend in the word that is to be relocated. */
static uint64_t implicit_addend(const struct op_elf *elf, uint64_t place)
{
	struct op_span span = op_elf_span_at(elf, place);
	uint8_t bytes[sizeof(uint64_t)];
	struct op_reader r = op_reader_of(bytes, op_min(span.size, sizeof(bytes)));

	r.big_endian = elf->big_endian;
	return op_read_at(elf->fd, span.offset, bytes, r.size) ? op_elf_word(elf, &r) : 0;
}

/* Reads the next entry of the current section. */
static bool read_relocation(struct op_relocations *it)
{
	const struct op_elf *elf = it->elf;
	bool has_addend = it->section->type == SHT_RELA;

	if (!it->next && it->section->vaddr == it->skipped_at)
		it->next = it->n_skipped;

	struct op_reader r = op_window_entry(&it->window, it->section->span, it->next,
					     (has_addend ? 3 : 2) * elf->word_size);

	it->index = it->next++;
	it->place = op_elf_word(elf, &r);

	uint64_t info = op_elf_word(elf, &r);

	it->type = elf->word_size == 4 ? ELF32_R_TYPE(info) : ELF64_R_TYPE(info);
	it->symbol = elf->word_size == 4 ? ELF32_R_SYM(info) : ELF64_R_SYM(info);
	it->addend = has_addend ? op_elf_word(elf, &r) : 0;
	if (!has_addend && it->type == elf->arch->irelative &&
	    it->implicit_addends++ < OP_IMPLICIT_ADDENDS_MAX)
		it->addend = implicit_addend(elf, it->place);
	return !r.failed;
}

bool op_relocations_next(struct op_relocations *it)
{
	const struct op_elf *elf = it->elf;

	if (!elf->arch || !elf->sections.n)
		return false;
	if (!it->all_dynamic)
		return read_relocation(it);
	if (it->total++ >= OP_DYNAMIC_RELOCATIONS_MAX)
		return false;
	for (; it->section < elf->sections.v + elf->sections.n; it->section++, it->next = 0)
		if ((it->section->type == SHT_RELA || it->section->type == SHT_REL) &&
		    (it->section->flags & SHF_ALLOC) && read_relocation(it))
			return true;
	return false;
}
