// SPDX-License-Identifier: GPL-2.0-or-later
/* Recognises the files of runtimes, once for each image. */
#include "libop/runtime/set.h"

enum {
	FILES_MAX = 8192
};

struct known_file {
	uint64_t serial;
	struct op_runtime_file *file; /* NULL if it has no runtime */
};

struct op_error *op_runtimes_create(const struct op_runtimes_config *config,
				    struct op_runtimes **out)
{
	*out = calloc(1, sizeof(**out));
	OP_TRY_ALLOC(*out);
	(*out)->config = *config;
	(*out)->files = OP_TABLE_INIT(struct known_file, sizeof(uint64_t));
	op_memos_init(&(*out)->memos);
	return NULL;
}

void op_runtime_file_put(struct op_runtime_file *file)
{
	if (file && !--file->references)
		free(file);
}

static void forget_files(struct op_runtimes *all)
{
	op_table_each(struct known_file, known, &all->files)
		op_runtime_file_put(known->file);
	op_table_deinit(&all->files);
}

void op_runtimes_destroy(struct op_runtimes *all)
{
	if (!all)
		return;
	forget_files(all);
	for (int i = 0; i < OP_LANGUAGE_COUNT; i++)
		op_image_put(all->languages[i]);
	op_memos_deinit(&all->memos);
	op_map_deinit(&all->installers);
	op_vec_deinit(&all->hosted);
	op_vec_deinit(&all->sps);
	op_remotes_destroy(all->remotes);
	free(all);
}

struct op_stats *op_runtimes_stats(struct op_runtimes *all)
{
	return &all->stats;
}

/* Returns a reference, or NULL if @exports is of no runtime that can be read. */
static struct op_runtime_file *open_file(struct op_runtimes *all, struct op_exports *exports)
{
	const struct op_runtime_reader *const *reader = all->config.readers;
	const struct op_elf *elf = exports->elf;

	while (*reader && !op_runtime_is_in(*reader, exports))
		reader++;
	if (!*reader)
		return NULL;

	op_auto_free struct op_runtime_file *file =
		calloc(1, sizeof(*file) + (*reader)->layout_size);

	if (!file)
		return NULL;

	struct op_error *err = elf->word_size == sizeof(uint64_t) &&
					       elf->machine == op_arch_machine(elf->word_size) ?
				       (*reader)->open(exports, file->layout) :
				       op_error_new(ENOTSUP, NULL, "it is not a 64-bit build");

	if (err) {
		op_warn(all->config.notices, op_error_wrap(err, "%s in %s has only native frames",
							   (*reader)->name, exports->path));
		return NULL;
	}
	file->references = 1;
	file->reader = *reader;
	file->n_loads = elf->n_loads;
	memcpy(file->loads, elf->loads, sizeof(file->loads));
	return op_take(file);
}

static struct op_runtime_file *file_of(struct op_runtimes *all, struct op_image *image)
{
	uint64_t serial = op_image_serial(image);
	struct op_exports exports;
	struct op_elf elf;
	bool added;

	if (all->files.n == FILES_MAX)
		forget_files(all);

	struct known_file *known = op_table_put(&all->files, &serial, &added);

	if (known && added && op_image_elf(image, &elf)) {
		op_exports_init(&exports, &elf, op_image_path(image));
		known->file = open_file(all, &exports);
		op_exports_deinit(&exports);
		op_image_elf_end(image, &elf);
	}
	return known ? known->file : NULL;
}

void op_runtimes_notice(struct op_runtimes *all, struct op_runtime_set **set, uint32_t tgid,
			const struct op_mapping *mapping)
{
	struct op_runtime_file *file = op_image_kind(mapping->image) == OP_IMAGE_FILE ?
					       file_of(all, mapping->image) :
					       NULL;

	for (size_t i = 0; file && i < file->n_loads; i++) {
		const struct op_load *load = &file->loads[i];

		if (load->offset < mapping->offset + (mapping->end - mapping->start) &&
		    mapping->offset < load->offset + load->size) {
			op_runtime_set_add(all, set, tgid, file, mapping->image,
					   mapping->start - mapping->offset + load->offset -
						   load->vaddr);
			return;
		}
	}
}
