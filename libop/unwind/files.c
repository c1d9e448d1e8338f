// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/unwind/files.h"

#include "libop/base/clock.h"

enum {
	FILES_MAX = 256,
	FILE_BYTES_MAX = 8 << 20, /* the memory of all files except the one in use */
};

static size_t read_image(void *data, uint64_t offset, void *to, size_t size)
{
	struct op_unwind_file *file = data;

	file->is_unchecked = true;
	return op_image_read(file->image, offset, to, size);
}

static size_t read_blocks(void *data, uint64_t offset, void *to, size_t size)
{
	struct op_unwind_file *file = data;

	return op_blocks_read(&file->files->blocks, file->opening,
			      (struct op_file_reader){ .read = read_image, .data = file }, offset,
			      to, size);
}

static void read_headers(struct op_unwind_file *file, struct op_image *image)
{
	struct op_elf elf;

	file->reader = (struct op_file_reader){ .read = read_blocks, .data = file };
	if (!op_image_elf(image, &elf))
		return;
	file->machine = elf.machine;
	memcpy(file->loads, elf.loads, sizeof(elf.loads));
	if (elf.entry)
		op_loads_offset(elf.loads, elf.n_loads, elf.entry, &file->entry);
	file->fdes = op_fdes_open(&elf, file->reader);
	file->go = op_pclntab_open(&elf, file->reader);
	op_image_elf_end(image, &elf);
}

static void close_file(struct op_unwind_file *file)
{
	op_fdes_close(file->fdes);
	free(file->go);
	free(file);
}

void op_unwind_files_deinit(struct op_unwind_files *files)
{
	op_map_each(slot, &files->by_serial)
		close_file(slot->value);
	op_map_deinit(&files->by_serial);
	op_blocks_deinit(&files->blocks);
}

struct op_unwind_file *op_unwind_file_get(struct op_unwind_files *files, struct op_image *image)
{
	uint32_t serial = op_image_serial(image);
	struct op_unwind_file *file = op_map_get(&files->by_serial, serial);

	if (file)
		return file;
	file = calloc(1, sizeof(*file));
	if (!file || op_failed(op_map_set(&files->by_serial, serial, file))) {
		free(file);
		return NULL;
	}
	*file = (struct op_unwind_file){ .files = files,
					 .image = image,
					 .serial = serial,
					 .opening = ++files->openings ?: ++files->openings,
					 .is_unchecked = true,
					 .version = op_image_version(image) };
	read_headers(file, image);
	return file;
}

static void drop(struct op_unwind_files *files, struct op_unwind_file *file)
{
	files->bytes -= file->bytes;
	close_file(op_map_remove(&files->by_serial, file->serial));
}

/* Closes the files used longest ago until the rest fit. */
static void trim(struct op_unwind_files *files, const struct op_unwind_file *in_use)
{
	while (files->by_serial.n > FILES_MAX || files->bytes - in_use->bytes > FILE_BYTES_MAX) {
		struct op_unwind_file *oldest = NULL;

		op_map_each(slot, &files->by_serial) {
			struct op_unwind_file *file = slot->value;

			if (!oldest || file->last_use < oldest->last_use)
				oldest = file;
		}
		if (!oldest)
			return;
		drop(files, oldest);
	}
}

/* One check covers all the samples from before it, for as long as nothing more is read. */
static uint64_t version_at(struct op_unwind_file *file, uint64_t time)
{
	if (!file->is_unchecked && time && time < file->checked_at)
		return file->version;
	if (time >= file->checked_at)
		file->checked_at = op_clock_ns(CLOCK_MONOTONIC);

	uint64_t version = op_image_version(file->image);

	file->is_unchecked = !version;
	return version;
}

enum op_file_state op_unwind_file_put(struct op_unwind_file *file, uint64_t time)
{
	struct op_unwind_files *files = file->files;
	uint64_t version = version_at(file, time);

	if (version && version != file->version) {
		drop(files, file);
		return OP_FILE_TOUCHED;
	}
	files->bytes -= file->bytes;
	file->bytes = op_fdes_bytes(file->fdes);
	files->bytes += file->bytes;
	file->last_use = ++files->uses;
	trim(files, file);
	return version ? OP_FILE_UNCHANGED : OP_FILE_CHANGED;
}

struct op_code_range op_unwind_file_range(struct op_unwind_file *file, uint64_t offset)
{
	for (const struct op_load *load = file->loads; load < file->loads + OP_LOADS_MAX; load++) {
		uint64_t start, end;

		if (offset - load->offset >= load->size)
			continue;

		bool is_function = op_fdes_bounds(file->fdes, offset - load->offset + load->vaddr,
						  &start, &end);

		return (struct op_code_range){
			.start = load->offset + (op_max(start, load->vaddr) - load->vaddr),
			.end = load->offset + op_min(end - load->vaddr, load->size),
			.is_function = is_function,
		};
	}
	return OP_ALL_CODE;
}
