// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/elf/variant.h"

#include <endian.h>
#include <inttypes.h>

uint64_t op_hash_ends(int fd, struct op_span span, uint64_t most)
{
	struct op_span head = { .offset = span.offset, .size = op_min(span.size, most) };
	struct op_span tail = { .size = op_min(span.size - head.size, most) };
	uint64_t hashes[2][OP_ID_MAX / 8];
	uint8_t size;

	tail.offset = span.offset + span.size - tail.size;
	if (!op_hash_span(fd, head, (uint8_t *)hashes[0], &size) ||
	    !op_hash_span(fd, tail, (uint8_t *)hashes[1], &size))
		return 0;
	return le64toh(hashes[0][0] ^ hashes[1][1]) ^ span.size;
}

struct op_variant op_variant_of(const struct op_elf *elf)
{
	const struct op_elf_section *table = op_elf_section_of_type(elf, SHT_SYMTAB);
	struct op_variant variant = { 0 };

	if (!table || table->link >= elf->sections.n)
		return variant;
	variant.strings = elf->sections.v[table->link].span;
	snprintf(variant.text, sizeof(variant.text), "%" PRIx64 "-%" PRIx64, table->span.size,
		 op_hash_ends(elf->fd, variant.strings, OP_VARIANT_BYTES));
	return variant;
}

bool op_is_renamed(const struct op_elf *elf, const char *text)
{
	if (!text)
		return false;

	struct op_variant own = op_variant_of(elf);

	return own.strings.size && !strncmp(own.text, text, strcspn(own.text, "-") + 1) &&
	       strcmp(own.text, text) != 0;
}
