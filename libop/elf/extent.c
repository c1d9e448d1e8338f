// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/elf/extent.h"

#include <string.h>

#include "libop/base/cleanup.h"

enum {
	INFLATED_MAX = 16 << 20,
	SEGMENTS_MAX = 256,
};

/* The size that a compressed section claims; 0 if it is not one, or is damaged. */
static uint64_t inflated_size(const struct op_extent *raw, Elf_Scn *section, bool gnu_style)
{
	GElf_Chdr header;
	uint64_t size = 0;

	if (raw->size > INFLATED_MAX)
		return 0;
	if (!gnu_style)
		return gelf_getchdr(section, &header) ? header.ch_size : 0;
	op_extent_read(raw, strlen("ZLIB"), &size, sizeof(size));
	return be64toh(size);
}

static bool inflate_section(struct op_extent *extent, Elf_Scn *section, bool gnu_style)
{
	uint64_t size = inflated_size(extent, section, gnu_style);

	if (!size || size > INFLATED_MAX)
		return false;
	if ((gnu_style ? elf_compress_gnu(section, 0, 0) : elf_compress(section, 0, 0)) < 0)
		return false;

	const Elf_Data *data = elf_getdata(section, NULL);

	if (!data || !data->d_buf || data->d_size != size)
		return false;
	extent->inflated = malloc(size);
	if (!extent->inflated)
		return false;
	memcpy(extent->inflated, data->d_buf, size);
	extent->size = size;
	return true;
}

bool op_extent_section(struct op_extent *out, Elf *elf, struct op_file_reader file,
		       const char *name)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return false;
	for (Elf_Scn *section = elf_nextscn(elf, NULL); section;
	     section = elf_nextscn(elf, section)) {
		GElf_Shdr header;

		if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
			continue;

		const char *found = elf_strptr(elf, names, header.sh_name);
		bool gnu_style =
			found && !strncmp(found, ".zdebug", 7) && !strcmp(found + 2, name + 1);

		if (!gnu_style && (!found || strcmp(found, name) != 0))
			continue;

		struct op_extent extent = { file, header.sh_offset, header.sh_size, header.sh_addr,
					    NULL };

		if ((gnu_style || header.sh_flags & SHF_COMPRESSED) &&
		    !inflate_section(&extent, section, gnu_style))
			return false;
		*out = extent;
		return true;
	}
	return false;
}

bool op_extent_loaded(struct op_extent *out, Elf *elf, struct op_file_reader file, uint64_t vaddr)
{
	GElf_Phdr load;

	for (int i = 0; i < SEGMENTS_MAX && gelf_getphdr(elf, i, &load); i++) {
		uint64_t skip = vaddr - load.p_vaddr;

		if (load.p_type == PT_LOAD && skip < load.p_filesz) {
			*out = (struct op_extent){ file, load.p_offset + skip, load.p_filesz - skip,
						   vaddr, NULL };
			return true;
		}
	}
	return false;
}

bool op_extent_segment(struct op_extent *out, Elf *elf, struct op_file_reader file, uint32_t type)
{
	GElf_Phdr found;

	for (int i = 0; i < SEGMENTS_MAX && gelf_getphdr(elf, i, &found); i++) {
		if (found.p_type == type) {
			*out = (struct op_extent){ file, found.p_offset, found.p_filesz,
						   found.p_vaddr, NULL };
			return true;
		}
	}
	return false;
}

size_t op_extent_read(const struct op_extent *extent, uint64_t at, void *to, size_t size)
{
	if (at >= extent->size)
		return 0;
	size = op_min(size, extent->size - at);
	if (!extent->inflated)
		return extent->file.read(extent->file.data, extent->offset + at, to, size);
	memcpy(to, extent->inflated + at, size);
	return size;
}

void op_extent_deinit(struct op_extent *extent)
{
	free(extent->inflated);
	*extent = (struct op_extent){ 0 };
}
