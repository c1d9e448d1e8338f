// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/import/perf_kernel.h"

#include "libop/arch/kernel.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/kernel/modules.h"

#define CORE_NAME "[kernel.kallsyms]"
#define NO_NAMES "no kallsyms of its build was found at the import"

/* Gives @image the recorded ID. Returns whether the code that @notes describes has that one too. */
static bool identify(struct op_kimage *image, const struct op_perf_build_id *id, const char *notes)
{
	struct op_ident *ident = &image->image.ident;

	op_kimage_read_id(image, notes);

	bool is_running =
		id && ident->id_size == id->size && !memcmp(ident->id, id->bytes, id->size);

	/* The code in this machine's memory is not known to be that which ran. */
	ident->instance = NULL;
	ident->id_kind = id ? OP_ID_BUILD : OP_ID_INSTANCE;
	ident->id_size = id ? id->size : sizeof(image->start);
	memcpy(ident->id, id ? (const void *)id->bytes : &image->start, ident->id_size);
	return is_running;
}

/* Reads the list up to _stext and @anchor, and gives their addresses. It is then at its start. */
static bool find_anchors(struct op_kallsyms *list, const char *anchor, uint64_t *text, uint64_t *at)
{
	struct op_kallsym symbol;

	*text = *at = 0;
	while (list->file && (!*text || !*at) && op_kallsyms_next(list, &symbol)) {
		*text = strcmp(symbol.name, "_stext") != 0 ? *text : symbol.address;
		*at = strcmp(symbol.name, anchor) != 0 ? *at : symbol.address;
	}
	return *text && *at && !fseek(list->file, 0, SEEK_SET);
}

/* Takes over @fd. */
static bool read_core(struct op_kimage *core, int fd, const char *anchor, uint64_t address)
{
	op_auto_kallsyms struct op_kallsyms list = { .file = fd < 0 ? NULL : fdopen(fd, "re") };
	uint64_t text, at;

	if (!list.file)
		op_closep(&fd);
	if (!find_anchors(&list, anchor, &text, &at))
		return false;
	core->start = address + (text - at);
	op_kimage_read_core(core, &list, text);
	return core->symbols.end;
}

/* Without a build ID, only the same address on the same host shows that it is this very boot. */
static bool is_this_boot(const struct op_perf_images *finder, const char *anchor, uint64_t address)
{
	op_auto_kallsyms struct op_kallsyms list = { .file = fopen(OP_KALLSYMS_PATH, "re") };
	uint64_t text, at;

	return op_perf_images_is_our_kernel(finder) && find_anchors(&list, anchor, &text, &at) &&
	       at == address;
}

/* The mapping's name ends in that of a symbol, and its offset is that symbol's address. */
static op_must_check struct op_error *map_core(const struct op_perf_images *finder,
					       const struct op_imported_record *mapping,
					       struct op_kernel *kernel)
{
	const struct op_map_desc *map = &mapping->record.map;
	const struct op_perf_build_id *id = op_perf_images_id(finder, mapping, CORE_NAME);
	const char *anchor = map->path + strlen(CORE_NAME);
	struct op_kimage *core = op_kimage_create(OP_IMAGE_KERNEL, "vmlinux", map->offset, 0);

	OP_TRY_ALLOC(core);

	bool is_running = identify(core, id, "/sys/kernel/notes") ||
			  (!id && is_this_boot(finder, anchor, map->offset));

	if ((is_running &&
	     read_core(core, open(OP_KALLSYMS_PATH, O_RDONLY | O_CLOEXEC), anchor, map->offset)) ||
	    (id && read_core(core, op_perf_images_open_cached(finder, id, "kallsyms"), anchor,
			     map->offset)))
		return op_kernel_add_recorded(kernel, core, 0);
	core->image.ident.problem = NO_NAMES;
	/* A vmlinux can name only offsets from _stext. */
	if (strcmp(anchor, "_stext") != 0 &&
	    (strcmp(anchor, "_text") != 0 || !op_arch_text_is_stext()))
		identify(core, NULL, "");
	return op_kernel_add_recorded(kernel, core, map->start + map->size - core->start);
}

static op_must_check struct op_error *read_module(struct op_kimage *module, uint64_t size)
{
	op_auto_kallsyms struct op_kallsyms list = { 0 };
	op_auto_vec op_loaded_modules loaded = { 0 };
	struct op_kallsym symbol;

	OP_TRY(op_list_modules(&loaded));
	op_vec_each(m, &loaded) {
		if (strcmp(m->name, module->name) != 0 || !m->start)
			continue;
		while (op_kallsyms_next(&list, &symbol))
			if (symbol.is_code && symbol.address - m->start < size &&
			    !strcmp(symbol.module, module->name))
				op_ksyms_add(&module->symbols,
					     (uint32_t)(symbol.address - m->start), symbol.name);
	}
	op_ksyms_finish(&module->symbols);
	return NULL;
}

/* perf names a module "[NAME]", or by the path of its file. */
static op_must_check struct op_error *map_module(const struct op_perf_images *finder,
						 const struct op_imported_record *mapping,
						 struct op_kernel *kernel)
{
	const struct op_map_desc *map = &mapping->record.map;
	const char *base = op_basename(map->path) + (*map->path == '[');
	uint64_t size = op_min(map->size, (uint64_t)UINT32_MAX);
	char name[sizeof(((struct op_loaded_module *)NULL)->name)];

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(base, ".]"), base);
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';

	struct op_kimage *module = op_kimage_create(OP_IMAGE_MODULE, name, map->start, 0);

	OP_TRY_ALLOC(module);
	/* perf lists build IDs only for the modules with samples, so this reads few. */
	if (identify(module, op_perf_images_id(finder, mapping, map->path),
		     op_short_path("/sys/module/%s/notes/.note.gnu.build-id", name)))
		op_ignore_error(read_module(module, size));
	module->image.ident.problem = module->symbols.all.n ? NULL : NO_NAMES;
	return op_kernel_add_recorded(kernel, module, size);
}

struct op_error *op_perf_kernel_map(const struct op_perf_images *finder,
				    const struct op_imported_record *mapping,
				    struct op_kernel *kernel)
{
	const struct op_map_desc *map = &mapping->record.map;

	/* The address is 0 if the kernel hid it. The entry trampolines are copies of its own code. */
	if (!map->start || (*map->path != '[' && *map->path != '/'))
		return NULL;
	return op_starts_with(map->path, CORE_NAME) ? map_core(finder, mapping, kernel) :
						      map_module(finder, mapping, kernel);
}
