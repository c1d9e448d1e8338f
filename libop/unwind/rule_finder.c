// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/unwind/rule_finder.h"

#include <dwarf.h>

#include "libop/arch/unwind.h"
#include "libop/base/map.h"
#include "libop/elf/pclntab.h"
#include "libop/unwind/cfi.h"
#include "libop/unwind/go.h"

enum {
	FILES_MAX = 256,
	FILE_BYTES_MAX = 8 << 20, /* the memory of all files except the one in use */
};

/*
 * The unwind tables of one image. It holds no reference to the image, because it is used only for
 * a site with the same serial number, and the caller holds that site's image.
 */
struct unwind_file {
	uint32_t serial;
	uint16_t machine; /* 0 if the file could not be read */
	uint64_t last_use;
	size_t bytes;
	uint64_t entry; /* the offset of the entry point; 0 if there is none */
	struct op_load loads[OP_LOADS_MAX];
	struct op_fdes *fdes;
	struct op_pclntab *go;
};

struct op_rule_finder {
	struct op_map files; /* by serial */
	uint64_t uses;
	size_t bytes;
	struct op_cfi *cfi[2]; /* for 32 and 64 bits */
};

static size_t read_image(void *image, uint64_t offset, void *to, size_t size)
{
	return op_image_read(image, offset, to, size);
}

static struct op_file_reader reader_of(struct op_image *image)
{
	return (struct op_file_reader){ .read = read_image, .data = image };
}

static void read_headers(struct unwind_file *file, struct op_image *image)
{
	struct op_elf elf;

	if (!op_image_elf(image, &elf))
		return;
	file->machine = elf.machine;
	memcpy(file->loads, elf.loads, sizeof(elf.loads));
	if (elf.entry)
		op_loads_offset(elf.loads, elf.n_loads, elf.entry, &file->entry);
	file->fdes = op_fdes_open(&elf, reader_of(image));
	file->go = op_pclntab_open(&elf, reader_of(image));
	op_image_elf_end(image, &elf);
}

static void close_file(struct unwind_file *file)
{
	op_fdes_close(file->fdes);
	free(file->go);
	free(file);
}

/* Closes the files used longest ago until the rest fit. */
static void trim(struct op_rule_finder *finder, const struct unwind_file *in_use)
{
	while (finder->files.n > FILES_MAX || finder->bytes - in_use->bytes > FILE_BYTES_MAX) {
		struct unwind_file *oldest = NULL;

		op_map_each(slot, &finder->files) {
			struct unwind_file *file = slot->value;

			if (!oldest || file->last_use < oldest->last_use)
				oldest = file;
		}
		if (!oldest)
			return;
		finder->bytes -= oldest->bytes;
		close_file(op_map_remove(&finder->files, oldest->serial));
	}
}

static struct unwind_file *open_file(struct op_rule_finder *finder, struct op_image *image)
{
	uint32_t serial = op_image_serial(image);
	struct unwind_file *file = op_map_get(&finder->files, serial);

	if (file)
		return file;
	file = calloc(1, sizeof(*file));
	if (!file || op_failed(op_map_set(&finder->files, serial, file))) {
		free(file);
		return NULL;
	}
	file->serial = serial;
	read_headers(file, image);
	return file;
}

static void account(struct op_rule_finder *finder, struct unwind_file *file)
{
	finder->bytes -= file->bytes;
	file->bytes = op_fdes_bytes(file->fdes);
	finder->bytes += file->bytes;
	file->last_use = ++finder->uses;
	trim(finder, file);
}

/* An FDE without instructions often belongs to assembly code whose pushes nobody described. */
static bool is_empty_fde(const struct op_fde *fde)
{
	for (size_t i = 0; i < fde->instructions_size; i++)
		if (fde->instructions[i] != DW_CFA_nop)
			return false;
	return true;
}

static bool rule_from_tables(struct op_rule_finder *finder, struct unwind_file *file,
			     const struct op_rule_site *site, struct op_code_window *code,
			     struct op_rule_draft *out)
{
	struct op_cfi **cfi = &finder->cfi[site->word == 8];
	struct op_fde fde;
	uint64_t vaddr;

	/* Look up the byte before a return address, since a call may end its function. */
	if (!op_loads_vaddr(file->loads, OP_LOADS_MAX, site->offset - !site->interrupted, &vaddr))
		return false;
	if (op_go_rule(file->go, vaddr, site->word, &out->rule)) {
		/* Before it switches stacks, and after it switches back, the frame is ordinary. */
		if (site->interrupted && out->rule.end == OP_END_COPY)
			op_arch_rule_from_return(code, site->offset, true, &out->rule);
		out->rule.flags |= OP_RULE_FP_CHAIN;
		return true;
	}
	if (!op_fdes_find(file->fdes, vaddr, &fde))
		return false;
	if (!*cfi)
		*cfi = op_cfi_create(site->word);
	if (!*cfi)
		return false;
	op_cfi_rule(*cfi, &fde, vaddr, out);
	if (site->distrusts_fde || (out->rule.kind == OP_RULE_PLAIN && is_empty_fde(&fde)))
		op_arch_rule_from_return(code, site->offset, site->interrupted, &out->rule);
	return true;
}

static struct op_rule rule_from_code(const struct unwind_file *file,
				     const struct op_rule_site *site, struct op_code_window *code)
{
	struct op_rule rule;

	/* The entry point is outermost unless it returns, as that of some libraries does. */
	if (file->entry && op_arch_runs_to(code, file->entry, site->offset) &&
	    !op_arch_rule_from_return(code, file->entry, true, &rule))
		return op_rule_end(OP_END_COMPLETE);
	if (op_arch_rule_from_return(code, site->offset, site->interrupted, &rule) ||
	    op_arch_rule_from_prologue(code, site->offset, &rule))
		return rule;
	return op_rule_end(OP_END_NO_RULE);
}

static void find_rule(struct op_rule_finder *finder, struct unwind_file *file,
		      const struct op_rule_site *site, struct op_rule_draft *out)
{
	struct op_code_window code;

	op_code_window_init(&code, reader_of(site->image), site->word);
	if (op_arch_idiom(&code, site->offset, site->interrupted, out))
		return;

	/* A return address must follow a call, except in a signal trampoline or outermost frame. */
	bool is_possible = site->interrupted || op_arch_follows_call(&code, site->offset);

	if (rule_from_tables(finder, file, site, &code, out))
		is_possible |=
			out->rule.flags & OP_RULE_TRAMPOLINE || out->rule.end == OP_END_COMPLETE;
	else if (is_possible)
		out->rule = rule_from_code(file, site, &code);
	if (!is_possible) {
		out->rule = op_rule_end(OP_END_BAD_RULE);
		out->rule.flags = OP_RULE_IMPOSSIBLE;
	}
}

void op_rule_finder_rule(struct op_rule_finder *finder, const struct op_rule_site *site,
			 struct op_rule_draft *out)
{
	out->n_steps = 0;
	if (op_image_kind(site->image) == OP_IMAGE_JIT) {
		out->rule = (struct op_rule){ .kind = OP_RULE_FRAME_POINTER };
		return;
	}

	struct unwind_file *file = open_file(finder, site->image);
	bool is_usable = file && file->machine == op_arch_machine(site->word);

	if (is_usable)
		find_rule(finder, file, site, out);
	if (!is_usable || !op_image_unchanged(site->image))
		out->rule = op_rule_end(OP_END_NO_FILE);
	if (file)
		account(finder, file);
}

struct op_rule_finder *op_rule_finder_create(void)
{
	return calloc(1, sizeof(struct op_rule_finder));
}

void op_rule_finder_destroy(struct op_rule_finder *finder)
{
	if (!finder)
		return;
	op_map_each(slot, &finder->files)
		close_file(slot->value);
	op_map_deinit(&finder->files);
	op_cfi_destroy(finder->cfi[0]);
	op_cfi_destroy(finder->cfi[1]);
	free(finder);
}
