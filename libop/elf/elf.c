// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/elf/elf.h"

#include <pthread.h>
#include <sys/mman.h>
#include <xxhash.h>

#include "libop/base/file.h"
#include "libop/base/text.h"

enum {
	NOTES_MAX = 4096,
	SECTION_NAMES_MAX = 4 << 20,
};

OP_DEFINE_CLEANUP(Elf *, elf_end)
OP_DEFINE_CLEANUP(XXH3_state_t *, XXH3_freeState)

bool op_read_at(int fd, uint64_t offset, void *to, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = TEMP_FAILURE_RETRY(
			pread(fd, (char *)to + done, size - done, (off_t)(offset + done)));

		if (got <= 0)
			return false;
		done += (size_t)got;
	}
	return true;
}

bool op_append_from(struct op_buffer *to, int fd, uint64_t offset, size_t size)
{
	size_t had = to->size;
	void *bytes = op_buffer_extend(to, size);

	if (bytes && op_read_at(fd, offset, bytes, size))
		return true;
	op_buffer_cut(to, had);
	return false;
}

bool op_hash_file(int fd, uint8_t id[OP_ID_MAX], uint8_t *id_size)
{
	op_cleanup(XXH3_freeStatep) XXH3_state_t *state = XXH3_createState();
	uint8_t bytes[OP_WINDOW_SIZE];
	XXH128_canonical_t hash;
	ssize_t got;

	if (!state)
		return false;
	XXH3_128bits_reset(state);
	for (off_t at = 0; (got = pread(fd, bytes, sizeof(bytes), at)) > 0; at += got)
		XXH3_128bits_update(state, bytes, (size_t)got);
	if (got < 0)
		return false;
	XXH128_canonicalFromHash(&hash, XXH3_128bits_digest(state));
	memcpy(id, &hash, sizeof(hash));
	*id_size = sizeof(hash);
	return true;
}

int op_memory_file(const void *bytes, size_t size)
{
	op_auto_close int fd = memfd_create("oprof", MFD_CLOEXEC);

	return fd >= 0 && op_write_all(fd, bytes, size) ? op_take_fd(fd) : -1;
}

void op_window_init(struct op_window *window, int fd, bool big_endian)
{
	window->fd = fd;
	window->big_endian = big_endian;
	window->offset = 0;
	window->size = 0;
}

struct op_reader op_window_at(struct op_window *window, uint64_t offset, size_t size)
{
	uint64_t skip = offset - window->offset;

	if (skip > window->size || size > window->size - skip) {
		/* Read ahead only for a caller that moves straight on. */
		size_t ahead = skip <= window->size * 2 ? window->size * 2 : 0;
		size_t want = op_min(op_max(op_max(size, ahead), 512UL), sizeof(window->bytes));
		ssize_t got = pread(window->fd, window->bytes, want, (off_t)offset);

		window->offset = offset;
		window->size = got > 0 ? (size_t)got : 0;
		skip = 0;
	}
	return (struct op_reader){ .data = window->bytes + skip,
				   .size = op_min(size, window->size - skip),
				   .big_endian = window->big_endian };
}

/* What must be known before libelf, which allocates by the counts, sees the file. */
struct header {
	uint8_t word_size;
	bool big_endian;
	uint16_t type, machine, n_segments, n_sections;
	uint64_t sections_at;
};

static bool read_header(int fd, struct header *h)
{
	uint8_t bytes[sizeof(Elf64_Ehdr)];
	struct op_reader r = op_reader_of(bytes, sizeof(bytes));

	if (!op_read_at(fd, 0, bytes, sizeof(bytes)) || memcmp(bytes, ELFMAG, SELFMAG) != 0)
		return false;
	h->word_size = bytes[EI_CLASS] == ELFCLASS32 ? 4 : 8;
	h->big_endian = r.big_endian = bytes[EI_DATA] == ELFDATA2MSB;
	op_reader_seek(&r, EI_NIDENT);
	h->type = op_read_u16(&r);
	h->machine = op_read_u16(&r);
	op_read_bytes(&r, 4 + 2 * h->word_size);
	h->sections_at = op_read_uint(&r, h->word_size);
	op_read_bytes(&r, 8);
	h->n_segments = op_read_u16(&r);
	op_read_bytes(&r, 2);
	h->n_sections = op_read_u16(&r);
	/* A table with a count of 0 has more entries than the field can hold. */
	return h->n_segments <= OP_ELF_SEGMENTS_MAX && h->n_sections <= OP_ELF_SECTIONS_MAX &&
	       (h->n_sections || !h->sections_at);
}

static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

static Elf *begin(int fd, struct header *header)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, start_libelf);

	op_cleanup(elf_endp) Elf *handle =
		read_header(fd, header) ? elf_begin(fd, ELF_C_READ, NULL) : NULL;

	return elf_kind(handle) == ELF_K_ELF ? op_take(handle) : NULL;
}

Elf *op_elf_begin(int fd)
{
	struct header header;

	return begin(fd, &header);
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
	uint8_t bytes[NOTES_MAX];
	struct op_reader notes = op_reader_of(bytes, op_min(span.size, sizeof(bytes)));

	notes.big_endian = elf->big_endian;
	if (!elf->id_size && op_read_at(elf->fd, span.offset, bytes, notes.size))
		elf->id_size = op_notes_build_id(notes, align, elf->id);
}

static void add_load(struct op_elf *elf, const GElf_Phdr *p)
{
	if (elf->n_loads < OP_LOADS_MAX)
		elf->loads[elf->n_loads++] =
			(struct op_load){ p->p_offset, p->p_vaddr, p->p_memsz };
}

bool op_elf_init(struct op_elf *elf, int fd)
{
	struct header header;
	op_cleanup(elf_endp) Elf *handle = begin(fd, &header);
	struct stat st;
	GElf_Phdr p;

	*elf = (struct op_elf){ .fd = fd };
	if (!handle || fstat(fd, &st) < 0)
		return false;
	elf->size = (uint64_t)st.st_size;
	elf->word_size = header.word_size;
	elf->big_endian = header.big_endian;
	elf->machine = header.machine;
	elf->type = header.type;
	for (int i = 0; i < header.n_segments && gelf_getphdr(handle, i, &p); i++) {
		if (op_failed(op_vec_push(&elf->segments, p)))
			return false;
		if (p.p_type == PT_LOAD && (p.p_flags & PF_X))
			add_load(elf, &p);
		if (p.p_type == PT_NOTE)
			look_for_id(elf, (struct op_span){ p.p_offset, p.p_filesz }, p.p_align);
	}
	return true;
}

static bool inside(const struct op_elf *elf, uint64_t offset, uint64_t size)
{
	return offset <= elf->size && size <= elf->size - offset;
}

/* The kernel puts a module's lasting code first, in the order of its sections. */
static void lay_out_module(struct op_elf *elf)
{
	uint64_t end = 0;

	op_vec_each(s, &elf->sections) {
		if (!op_elf_is_code(s) || op_starts_with(s->name, ".init")) {
			s->flags &= ~(uint64_t)SHF_EXECINSTR;
			/* Out of the way of the code, but debug sections refer to each other from 0. */
			s->vaddr = s->flags & SHF_ALLOC ? 1ULL << 40 : 0;
			continue;
		}
		s->vaddr = s->align ? (end + s->align - 1) / s->align * s->align : end;
		end = s->vaddr + s->span.size;
	}
	elf->loads[0] = (struct op_load){ .size = end };
	elf->n_loads = 1;
}

static op_must_check struct op_error *read_section_names(struct op_elf *elf, Elf *handle,
							 size_t *size)
{
	GElf_Shdr s;
	size_t index;

	if (elf_getshdrstrndx(handle, &index) || !gelf_getshdr(elf_getscn(handle, index), &s) ||
	    s.sh_size > SECTION_NAMES_MAX)
		return op_error_corrupt("its section table is damaged");
	*size = s.sh_size;
	elf->section_names = calloc(1, *size + 1);
	if (!elf->section_names)
		return op_error_nomem();
	if (!op_read_at(elf->fd, s.sh_offset, elf->section_names, *size))
		return op_error_corrupt("its section table is damaged");
	return NULL;
}

struct op_error *op_elf_read_sections(struct op_elf *elf)
{
	struct header header;
	op_cleanup(elf_endp) Elf *handle = begin(elf->fd, &header);
	size_t names_size = 0,
	       entry = elf->word_size == 4 ? sizeof(Elf32_Shdr) : sizeof(Elf64_Shdr);
	GElf_Shdr s;

	if (!handle)
		return op_error_corrupt("it is not an ELF file");
	if (!header.n_sections || elf->section_names)
		return NULL;
	if (!inside(elf, header.sections_at, header.n_sections * entry))
		return op_error_corrupt("it is cut short");
	OP_TRY(read_section_names(elf, handle, &names_size));
	for (size_t i = 0; i < header.n_sections && gelf_getshdr(elf_getscn(handle, i), &s); i++) {
		struct op_elf_section section = {
			.name = elf->section_names + op_min(s.sh_name, names_size),
			.span = { s.sh_offset, s.sh_size },
			.vaddr = s.sh_addr,
			.flags = s.sh_flags,
			.align = s.sh_addralign,
			.entry_size = s.sh_entsize,
			.type = s.sh_type,
			.link = s.sh_link,
		};

		if (i && s.sh_type != SHT_NOBITS && !inside(elf, s.sh_offset, s.sh_size)) {
			elf->sections.n = 0;
			return op_error_corrupt("section %zu lies beyond its end", i);
		}
		OP_TRY(op_vec_push(&elf->sections, section));
		if (s.sh_type == SHT_NOTE)
			look_for_id(elf, section.span, s.sh_addralign);
	}
	if (elf->type == ET_REL)
		lay_out_module(elf);
	return NULL;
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

const GElf_Phdr *op_elf_segment(const struct op_elf *elf, uint32_t type)
{
	op_vec_each(p, &elf->segments)
		if (p->p_type == type)
			return p;
	return NULL;
}

struct op_span op_elf_span_at(const struct op_elf *elf, uint64_t vaddr)
{
	op_vec_each(s, &elf->sections) {
		uint64_t skip = vaddr - s->vaddr;

		if (elf->type == ET_REL && op_elf_is_code(s) && skip < s->span.size)
			return (struct op_span){ s->span.offset + skip, s->span.size - skip };
	}
	op_vec_each(p, &elf->segments) {
		uint64_t skip = vaddr - p->p_vaddr;

		if (p->p_type == PT_LOAD && skip < p->p_filesz &&
		    inside(elf, p->p_offset, p->p_filesz))
			return (struct op_span){ p->p_offset + skip, p->p_filesz - skip };
	}
	return (struct op_span){ 0 };
}

bool op_elf_has_id(const struct op_elf *elf, const uint8_t *id, size_t size)
{
	return size && elf->id_size == size && !memcmp(elf->id, id, size);
}

bool op_loads_offset(const struct op_load *loads, size_t n, uint64_t vaddr, uint64_t *offset)
{
	for (const struct op_load *l = loads; l < loads + n; l++) {
		if (vaddr - l->vaddr < l->size) {
			*offset = vaddr - l->vaddr + l->offset;
			return true;
		}
	}
	return false;
}
