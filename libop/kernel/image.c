// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/kernel/image.h"

#include <inttypes.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/elf/elf.h"

#define NOTES_MAX (64 << 10)

/* Position-independent boot code calls a function by an alias that has this prefix. */
#define BOOT_ALIAS "__pi_"

static void destroy(struct op_image *image)
{
	op_ksyms_deinit(&((struct op_kimage *)image)->symbols);
	free(image);
}

static bool function(struct op_image *image, uint64_t offset, struct op_function *out)
{
	return op_ksyms_find(&((const struct op_kimage *)image)->symbols, offset, out);
}

void op_kernel_instance(char *to, size_t size, uint64_t load)
{
	if (load && *op_boot_id())
		snprintf(to, size, "%s/%" PRIx64, op_boot_id(), load);
	else
		snprintf(to, size, "%s", op_boot_id());
}

struct op_kimage *op_kimage_create(enum op_image_kind kind, const char *name, uint64_t start,
				   uint64_t load)
{
	static const struct op_image_ops ops = { .destroy = destroy, .function = function };
	size_t size = strlen(name) + 1;
	struct op_kimage *kimage = calloc(1, sizeof(*kimage) + size);

	if (!kimage)
		return NULL;
	op_image_init(&kimage->image, &ops, kind, memcpy(kimage->name, name, size));
	kimage->start = start;
	kimage->image.ident.word_size = sizeof(long);
	if (kind == OP_IMAGE_KERNEL_HIDDEN)
		return kimage;
	op_kernel_instance(kimage->instance, sizeof(kimage->instance), load);
	kimage->image.ident.instance = kimage->instance;
	return kimage;
}

void op_kimage_read_id(struct op_kimage *kimage, const char *path)
{
	op_auto_buffer struct op_buffer notes = { 0 };
	struct op_ident *ident = &kimage->image.ident;

	if (op_failed(op_read_file(AT_FDCWD, path, NOTES_MAX, &notes)))
		return;

	struct op_reader r = op_reader_of(notes.data, notes.size);

	r.big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
	ident->id_size = op_notes_build_id(r, 4, ident->id);
	ident->id_kind = ident->id_size ? OP_ID_BUILD : OP_ID_NONE;
}

/* The kernel's own symbols come first and in order, so reading stops at the end of its code. */
void op_kimage_read_core(struct op_kimage *core, struct op_kallsyms *list, uint64_t text)
{
	struct op_kallsym symbol;

	while (op_kallsyms_next(list, &symbol) && !*symbol.module) {
		uint64_t offset = symbol.address - text;

		if (offset > UINT32_MAX)
			continue;
		if (!strcmp(symbol.name, "_etext")) {
			core->symbols.end = (uint32_t)offset;
			break;
		}
		if (!strcmp(symbol.name, "__entry_text_start"))
			core->symbols.entry_start = (uint32_t)offset;
		if (!strcmp(symbol.name, "__entry_text_end"))
			core->symbols.entry_end = (uint32_t)offset;
		if (op_starts_with(symbol.name, BOOT_ALIAS))
			symbol.name += strlen(BOOT_ALIAS);
		if (symbol.is_code)
			op_ksyms_add(&core->symbols, (uint32_t)offset, symbol.name);
	}
	op_ksyms_finish(&core->symbols);
}
