// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/exports.h"

enum {
	CHAIN_MAX = 1024,
	EXPORT_NAME_MAX = 255,
	SCANNED_MAX = 1 << 16, /* symbols of a file without a GNU hash table */
};

void op_exports_init(struct op_exports *file, const struct op_elf *elf, const char *path)
{
	const struct op_elf_section *hash = op_elf_section_of_type(elf, SHT_GNU_HASH);

	file->path = path;
	file->elf = elf;
	file->hash = hash ? hash->span : (struct op_span){ 0 };
	op_symtab_init(&file->symbols, elf, SHT_DYNSYM);
}

void op_exports_deinit(struct op_exports *file)
{
	op_symtab_deinit(&file->symbols);
}

/* Only this name is read, since the whole string table may take megabytes. */
static bool defines(struct op_exports *file, uint64_t index, const char *name, Elf64_Sym *out)
{
	char text[EXPORT_NAME_MAX + 1];
	size_t size = strlen(name) + 1;

	return size <= sizeof(text) && op_symtab_get(&file->symbols, index, out) &&
	       out->st_shndx != SHN_UNDEF &&
	       op_read_at(file->elf->fd, file->symbols.names.offset + out->st_name, text, size) &&
	       !memcmp(text, name, size);
}

static bool scan(struct op_exports *file, const char *name, Elf64_Sym *out)
{
	for (uint64_t i = 0; i < SCANNED_MAX && op_symtab_get(&file->symbols, i, out); i++)
		if (out->st_shndx != SHN_UNDEF &&
		    !strcmp(op_symtab_name(&file->symbols, out) ?: "", name))
			return true;
	return false;
}

static bool read_hash(const struct op_exports *file, uint64_t at, void *to, size_t size)
{
	return at + size <= file->hash.size &&
	       op_read_at(file->elf->fd, file->hash.offset + at, to, size);
}

bool op_exports_find(struct op_exports *file, const char *name, Elf64_Sym *out)
{
	struct {
		uint32_t n_buckets, first_symbol, n_bloom_words, bloom_shift;
	} head;
	uint32_t hash = 5381, index, entry = 0;

	if (!read_hash(file, 0, &head, sizeof(head)) || !head.n_buckets)
		return scan(file, name, out);
	for (const char *c = name; *c; c++)
		hash = hash * 33 + (uint8_t)*c;

	uint64_t buckets = sizeof(head) + (uint64_t)head.n_bloom_words * file->elf->word_size;
	uint64_t chains = buckets + head.n_buckets * sizeof(index);

	if (!read_hash(file, buckets + hash % head.n_buckets * sizeof(index), &index,
		       sizeof(index)) ||
	    !index || index < head.first_symbol)
		return false;
	/* The lowest bit of an entry ends its chain. */
	for (uint64_t i = index; i < index + (uint64_t)CHAIN_MAX && !(entry & 1); i++) {
		if (!read_hash(file, chains + (i - head.first_symbol) * sizeof(entry), &entry,
			       sizeof(entry)))
			return false;
		if ((entry | 1) == (hash | 1) && defines(file, i, name, out))
			return true;
	}
	return false;
}

uint64_t op_exports_address(struct op_exports *file, const char *name)
{
	Elf64_Sym symbol;

	return op_exports_find(file, name, &symbol) ? symbol.st_value : 0;
}

bool op_exports_read(struct op_exports *file, uint64_t address, void *to, size_t size)
{
	op_vec_each(segment, &file->elf->segments) {
		uint64_t at = address - segment->load.vaddr;

		if (segment->type != PT_LOAD || at >= segment->memory_size ||
		    size > segment->memory_size - at)
			continue;
		memset(to, 0, size);
		return at >= segment->load.size ||
		       op_read_at(file->elf->fd, segment->load.offset + at, to,
				  op_min(size, segment->load.size - at));
	}
	return false;
}
