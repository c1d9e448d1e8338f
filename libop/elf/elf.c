// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/elf/elf.h"

#include <xxhash.h>

#include "libop/base/text.h"
#include "libop/elf/embedded.h"

OP_DEFINE_CLEANUP(XXH3_state_t *, XXH3_freeState)

bool op_hash_span(int fd, struct op_span span, uint8_t id[OP_ID_MAX], uint8_t *id_size)
{
	op_cleanup(XXH3_freeStatep) XXH3_state_t *state = XXH3_createState();
	uint8_t bytes[OP_WINDOW_SIZE];
	XXH128_canonical_t hash;
	ssize_t got;

	if (!state)
		return false;
	XXH3_128bits_reset(state);
	while ((got = pread(fd, bytes, op_min(sizeof(bytes), span.size), (off_t)span.offset)) > 0) {
		XXH3_128bits_update(state, bytes, (size_t)got);
		span.offset += (size_t)got;
		span.size -= (size_t)got;
	}
	if (got < 0)
		return false;
	XXH128_canonicalFromHash(&hash, XXH3_128bits_digest(state));
	memcpy(id, &hash, sizeof(hash));
	*id_size = sizeof(hash);
	return true;
}

uint8_t op_notes_build_id(struct op_reader notes, size_t align, uint8_t id[OP_ID_MAX])
{
	align = align == 8 ? 8 : 4;
	while (op_reader_left(&notes)) {
		uint32_t name_size = op_read_u32(&notes), size = op_read_u32(&notes);
		uint32_t type = op_read_u32(&notes);
		const char *name = op_read_bytes(&notes, name_size);

		op_read_bytes(&notes, -notes.off & (align - 1));

		const void *bytes = op_read_bytes(&notes, size);

		if (!notes.failed && type == NT_GNU_BUILD_ID && name_size == 4 && size &&
		    size <= OP_ID_MAX && !memcmp(name, "GNU", 4)) {
			memcpy(id, bytes, size);
			return (uint8_t)size;
		}
		op_read_bytes(&notes, -notes.off & (align - 1));
	}
	return 0;
}

static void look_for_id(struct op_elf *elf, struct op_span span, size_t align)
{
	uint8_t bytes[OP_ELF_NOTES_MAX];
	struct op_reader notes = op_reader_of(bytes, op_min(span.size, sizeof(bytes)));

	notes.big_endian = elf->big_endian;
	if (!elf->id_size && op_read_at(elf->fd, span.offset, bytes, notes.size))
		elf->id_size = op_notes_build_id(notes, align, elf->id);
}

/* Starts a window on @table, and fills it with one read. */
static void prefetch(const struct op_elf *elf, struct op_window *window, struct op_span table)
{
	op_window_init(window, elf->fd, elf->big_endian);
	op_window_at(window, table.offset, table.size);
}

static size_t phdr_size(const struct op_elf *elf)
{
	return elf->word_size == 4 ? sizeof(Elf32_Phdr) : sizeof(Elf64_Phdr);
}

static size_t shdr_size(const struct op_elf *elf)
{
	return elf->word_size == 4 ? sizeof(Elf32_Shdr) : sizeof(Elf64_Shdr);
}

static bool read_header(struct op_elf *elf, size_t sections_max, struct op_span *phdrs)
{
	uint8_t bytes[sizeof(Elf64_Ehdr)];
	struct op_reader r = op_reader_of(bytes, sizeof(bytes));

	if (!op_read_at(elf->fd, elf->base, bytes, sizeof(bytes)) ||
	    memcmp(bytes, ELFMAG, SELFMAG) != 0 ||
	    (bytes[EI_CLASS] != ELFCLASS32 && bytes[EI_CLASS] != ELFCLASS64) ||
	    (bytes[EI_DATA] != ELFDATA2LSB && bytes[EI_DATA] != ELFDATA2MSB) ||
	    bytes[EI_VERSION] != EV_CURRENT)
		return false;
	elf->word_size = bytes[EI_CLASS] == ELFCLASS32 ? 4 : 8;
	elf->big_endian = r.big_endian = bytes[EI_DATA] == ELFDATA2MSB;
	op_reader_seek(&r, EI_NIDENT);
	elf->type = op_read_u16(&r);
	elf->machine = op_read_u16(&r);
	op_read_bytes(&r, 4); /* e_version */
	elf->entry = op_elf_word(elf, &r);
	phdrs->offset = op_elf_word(elf, &r);
	elf->shdrs.offset = op_elf_word(elf, &r);
	op_read_bytes(&r, 8); /* e_flags, e_ehsize and e_phentsize */

	uint16_t n_segments = op_read_u16(&r);

	op_read_bytes(&r, 2); /* e_shentsize */

	uint16_t n_sections = op_read_u16(&r);

	elf->shstrndx = op_read_u16(&r);
	phdrs->size = phdrs->offset ? n_segments * phdr_size(elf) : 0;
	elf->shdrs.size = n_sections * shdr_size(elf);
	/* A section table with a count of 0 has more entries than e_shnum can hold. */
	if (!n_sections && elf->shdrs.offset)
		return false;
	phdrs->offset += elf->base;
	elf->shdrs.offset += elf->base;
	return n_segments <= OP_ELF_SEGMENTS_MAX && n_sections <= sections_max;
}

static bool read_phdr(const struct op_elf *elf, struct op_reader r, struct op_elf_segment *out)
{
	out->type = op_read_u32(&r);
	if (elf->word_size == 8)
		out->flags = op_read_u32(&r);
	out->load.offset = elf->base + op_elf_word(elf, &r);
	out->load.vaddr = op_elf_word(elf, &r);
	op_elf_word(elf, &r); /* p_paddr */
	out->load.size = op_elf_word(elf, &r);
	out->memory_size = op_elf_word(elf, &r);
	if (elf->word_size == 4)
		out->flags = op_read_u32(&r);
	out->align = op_elf_word(elf, &r);
	return !r.failed;
}

static bool init(struct op_elf *elf, int fd, uint64_t base, size_t sections_max)
{
	struct op_elf read = { .fd = fd, .base = base };
	struct op_elf_segment p = { 0 };
	struct op_window window;
	struct op_span phdrs;
	struct stat st;

	*elf = read;
	if (!read_header(&read, sections_max, &phdrs) || fstat(fd, &st) < 0)
		return false;
	*elf = read;
	elf->size = (uint64_t)st.st_size;
	elf->arch = op_elf_arch_of(elf->machine);
	prefetch(elf, &window, phdrs);
	for (size_t i = 0; read_phdr(elf, op_window_entry(&window, phdrs, i, phdr_size(elf)), &p);
	     i++) {
		if (op_failed(op_vec_push(&elf->segments, p)))
			return false;
		if (op_elf_is_code_segment(&p) && elf->n_loads < OP_LOADS_MAX)
			elf->loads[elf->n_loads++] = p.load;
		if (p.type == PT_NOTE)
			look_for_id(elf, op_elf_segment_span(&p), p.align);
	}
	return true;
}

bool op_elf_init_limited(struct op_elf *elf, int fd, size_t sections_max)
{
	return init(elf, fd, 0, sections_max);
}

bool op_elf_init_at(struct op_elf *elf, int fd, uint64_t base)
{
	return init(elf, fd, base, OP_ELF_SECTIONS_MAX);
}

static bool is_in_file(const struct op_elf *elf, struct op_span span)
{
	return span.offset <= elf->size && span.size <= elf->size - span.offset;
}

/* The kernel loads a module's code first and in section order, except for the .init sections. */
static void lay_out_module(struct op_elf *elf)
{
	uint64_t end = 0;

	op_vec_each(s, &elf->sections) {
		if (!op_elf_is_code(s) || op_starts_with(s->name, ".init")) {
			s->flags &= ~(uint64_t)SHF_EXECINSTR;
			/* Data must not overlap the code. DWARF offsets count from 0. */
			s->vaddr = s->flags & SHF_ALLOC ? 1ULL << 40 : 0;
			continue;
		}
		s->vaddr = s->align ? (end + s->align - 1) / s->align * s->align : end;
		end = s->vaddr + s->span.size;
	}
	elf->loads[0] = (struct op_load){ .size = end };
	elf->n_loads = 1;
}

/* Reads entry @index of the section table, and returns the offset of the section's name. */
static uint32_t read_shdr(const struct op_elf *elf, struct op_window *window, size_t index,
			  struct op_elf_section *out)
{
	struct op_reader r = op_window_entry(window, elf->shdrs, index, shdr_size(elf));
	uint32_t name = op_read_u32(&r);

	out->type = op_read_u32(&r);
	out->flags = op_elf_word(elf, &r);
	out->vaddr = out->sh_addr = op_elf_word(elf, &r);
	out->span.offset = elf->base + op_elf_word(elf, &r);
	out->span.size = op_elf_word(elf, &r);
	out->link = op_read_u32(&r);
	op_read_bytes(&r, 4); /* sh_info */
	out->align = op_elf_word(elf, &r);
	return name;
}

struct op_error *op_elf_read_sections(struct op_elf *elf)
{
	size_t n = elf->shdrs.size / shdr_size(elf);
	struct op_elf_section names, s;
	struct op_window window;

	if (!elf->word_size)
		return op_error_corrupt("it is not an ELF file");
	if (!n || elf->section_names)
		return NULL;
	if (!is_in_file(elf, elf->shdrs))
		return op_error_corrupt("it is cut short");
	prefetch(elf, &window, elf->shdrs);
	read_shdr(elf, &window, elf->shstrndx, &names);
	if (elf->shstrndx < n)
		elf->section_names = op_elf_load(elf, names.span, OP_ELF_SECTION_NAMES_MAX);
	if (!elf->section_names)
		return op_error_corrupt("its section table is damaged");
	for (size_t i = 0; i < n; i++) {
		uint64_t name = read_shdr(elf, &window, i, &s);

		s.name = elf->section_names + op_min(name, names.span.size);
		/* The first entry is reserved, and describes no section whatever it says. */
		if (!i)
			s = (struct op_elf_section){ .name = "" };
		if (s.type != SHT_NOBITS && !is_in_file(elf, s.span)) {
			elf->sections.n = 0;
			return op_error_corrupt("section %zu lies beyond its end", i);
		}
		OP_TRY(op_vec_push(&elf->sections, s));
		if (s.type == SHT_NOTE)
			look_for_id(elf, s.span, s.align);
	}
	if (elf->type == ET_REL)
		lay_out_module(elf);
	return NULL;
}

bool op_elf_open(struct op_elf *elf, const char *path)
{
	int fd = path ? op_open_binary(path, &(struct stat){ 0 }) : -1;

	return op_elf_init(elf, fd) && !op_failed(op_elf_read_sections(elf));
}

void op_elf_close(struct op_elf *elf)
{
	op_elf_deinit(elf);
	op_closep(&elf->fd);
}

void op_elf_deinit(struct op_elf *elf)
{
	op_vec_deinit(&elf->segments);
	op_vec_deinit(&elf->sections);
	free(op_take(elf->section_names));
}

const struct op_elf_section *op_elf_section(const struct op_elf *elf, const char *name)
{
	op_vec_each(s, &elf->sections)
		if (s->type != SHT_NOBITS && s->type != SHT_NULL && !strcmp(s->name, name))
			return s;
	return NULL;
}

const struct op_elf_section *op_elf_section_of_type(const struct op_elf *elf, uint32_t type)
{
	op_vec_each(s, &elf->sections)
		if (s->type == type)
			return s;
	return NULL;
}

const struct op_elf_segment *op_elf_segment(const struct op_elf *elf, uint32_t type)
{
	op_vec_each(p, &elf->segments)
		if (p->type == type)
			return p;
	return NULL;
}

/* The part of @load from @vaddr on, as far as the file holds it. */
static struct op_span rest_of(const struct op_elf *elf, struct op_load load, uint64_t vaddr)
{
	uint64_t offset;

	if (!op_loads_offset(&load, 1, vaddr, &offset) || offset < load.offset ||
	    offset >= elf->size)
		return (struct op_span){ 0 };
	return (struct op_span){ .offset = offset,
				 .size = op_min(load.size - (offset - load.offset),
						elf->size - offset) };
}

struct op_span op_elf_span_at(const struct op_elf *elf, uint64_t vaddr)
{
	struct op_span span = { 0 };

	for (size_t i = 0; elf->type == ET_REL && !span.size && i < elf->sections.n; i++) {
		const struct op_elf_section *s = &elf->sections.v[i];
		struct op_load load = { .offset = s->span.offset,
					.vaddr = s->vaddr,
					.size = s->span.size };

		if (op_elf_is_code(s))
			span = rest_of(elf, load, vaddr);
	}
	op_vec_each(p, &elf->segments)
		if (!span.size && p->type == PT_LOAD)
			span = rest_of(elf, p->load, vaddr);
	return span;
}

void *op_elf_load(const struct op_elf *elf, struct op_span span, uint64_t limit)
{
	op_auto_free char *bytes =
		span.size <= limit && is_in_file(elf, span) ? malloc(span.size + 1) : NULL;

	if (!bytes || !op_read_at(elf->fd, span.offset, bytes, span.size))
		return NULL;
	bytes[span.size] = '\0';
	return op_take(bytes);
}

bool op_elf_has_id(const struct op_elf *elf, const uint8_t *id, size_t size)
{
	return size && elf->id_size == size && !memcmp(elf->id, id, size);
}

void op_elf_copy_id(const struct op_elf *elf, struct op_ident *ident)
{
	if (!elf->id_size)
		return;
	ident->id_kind = OP_ID_BUILD;
	ident->id_size = elf->id_size;
	memcpy(ident->id, elf->id, elf->id_size);
}
