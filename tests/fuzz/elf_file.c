// SPDX-License-Identifier: GPL-2.0-or-later
/* An ELF file's header, segments, notes, sections, debug link and dynamic section. */
#include "libop/elf/debug_paths.h"
#include "libop/elf/embedded.h"
#include "libop/elf/variant.h"
#include "libop/probe/symbols.h"
#include "tests/fuzz/elf_input.h"

static void check_span(const struct op_elf *elf, struct op_span span)
{
	require(span.offset <= elf->size && span.size <= elf->size - span.offset);
}

static void check_string(const char *text, size_t size)
{
	require(!text || strlen(text) <= size);
}

/* Probes read what the dynamic linker reads. */
static void read_as_probes_do(const struct op_elf *elf)
{
	op_auto_vec op_probe_symbols exports = { 0 };
	struct op_probe_symbol import;
	struct op_probe_file *file;
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", elf->fd);
	if (op_failed(op_probe_file_open(path, "input", &file)))
		return;
	check_string(file->interpreter, PATH_MAX);
	check_string(file->soname, elf->size);
	check_string(file->rpath, elf->size);
	check_string(file->runpath, elf->size);
	op_vec_each(name, &file->needed)
		check_string(*name, elf->size);
	op_ignore_error(op_probe_file_exports(file, "work", &exports));

	const struct op_elf_section *got = op_elf_section(elf, ".got.plt");

	for (uint64_t i = 0; got && i < 8; i++)
		if (op_probe_file_import(file, got->vaddr + i * elf->word_size, &import))
			check_string(import.name, elf->size);
	op_probe_file_close(file);
}

/* Reads the input again as an ELF file that lies inside a larger one, after a page of zeroes. */
static void read_embedded(const uint8_t *data, size_t size)
{
	const uint64_t base = 4096;
	op_auto_close int fd = op_memory_file(NULL, 0);
	op_cleanup(op_elf_deinit) struct op_elf elf = { 0 };

	require(fd >= 0 && pwrite(fd, data, size, (off_t)base) == (ssize_t)size);

	uint64_t found = op_embedded_find(fd, (struct op_span){ .offset = base, .size = size });

	require(!found || found == base);
	if (op_elf_init_at(&elf, fd, base))
		require(op_embedded_size(&elf) <= size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_cleanup(op_elf_close) struct op_elf elf;
	struct op_debug_link link;

	if (!open_input(&elf, data, size))
		return 0;
	require(elf.id_size <= OP_ID_MAX && elf.n_loads <= OP_LOADS_MAX);
	op_vec_each(p, &elf.segments) {
		check_span(&elf, op_elf_span_at(&elf, p->load.vaddr));
		check_span(&elf, op_elf_span_at(&elf, p->load.vaddr + p->load.size - 1));
	}
	op_vec_each(s, &elf.sections) {
		check_string(s->name, size);
		check_span(&elf, op_elf_span_at(&elf, s->vaddr));
		if (s->type != SHT_NOBITS)
			check_span(&elf, s->span);
	}
	if (op_read_debug_link(&elf, &link))
		require(*link.name && !strchr(link.name, '/'));

	struct op_variant variant = op_variant_of(&elf);

	require(!op_is_renamed(&elf, variant.text));
	read_as_probes_do(&elf);
	read_embedded(data, size);
	return 0;
}
