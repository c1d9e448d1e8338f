// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/kernel/kernel.h"

#include "libop/arch/kernel.h"
#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/kernel/bpf.h"
#include "libop/kernel/kallsyms.h"
#include "libop/kernel/modules.h"
#include "module/uapi.h"

#define HIDDEN_CURE "run as root, with the sysctl kernel.kptr_restrict at 0 or 1"

struct op_kernel {
	struct op_notices notices;
	struct op_kimage *core, *hidden;
	bool core_loaded;
	struct op_modules *modules; /* NULL unless it is the running kernel */
	OP_VEC(struct op_kimage *) recorded_modules;
	struct op_generated generated;
};

OP_DEFINE_CLEANUP(struct op_kernel *, op_kernel_destroy)

struct op_error *op_kernel_create_recorded(struct op_kernel **out)
{
	op_cleanup(op_kernel_destroyp) struct op_kernel *kernel = calloc(1, sizeof(*kernel));

	OP_TRY_ALLOC(kernel);
	kernel->core_loaded = true;
	kernel->core = op_kimage_create(OP_IMAGE_KERNEL, "vmlinux", 0, 0);
	kernel->hidden = op_kimage_create(OP_IMAGE_KERNEL_HIDDEN, "[unnamed kernel code]", 0, 0);
	OP_TRY_ALLOC(kernel->core && kernel->hidden);
	*out = op_take(kernel);
	return NULL;
}

struct op_error *op_kernel_create(const struct op_notices *notices, struct op_kernel **out)
{
	op_cleanup(op_kernel_destroyp) struct op_kernel *kernel = NULL;

	OP_TRY(op_kernel_create_recorded(&kernel));
	if (notices)
		kernel->notices = *notices;
	kernel->core_loaded = false;
	OP_TRY(op_modules_create(&kernel->modules));
	*out = op_take(kernel);
	return NULL;
}

struct op_error *op_kernel_add_recorded(struct op_kernel *kernel, struct op_kimage *image,
					uint64_t size)
{
	image->symbols.end = image->symbols.end ?: (uint32_t)op_min(size, (uint64_t)UINT32_MAX);
	if (image->image.ident.kind == OP_IMAGE_KERNEL) {
		op_image_put(&kernel->core->image);
		kernel->core = image;
		return NULL;
	}

	struct op_error *err = op_vec_push(&kernel->recorded_modules, image);

	op_image_put(err ? &image->image : NULL);
	return err;
}

void op_kernel_destroy(struct op_kernel *kernel)
{
	if (!kernel)
		return;
	if (kernel->modules)
		op_modules_destroy(kernel->modules);
	op_vec_each(module, &kernel->recorded_modules)
		op_image_put(&(*module)->image);
	op_vec_deinit(&kernel->recorded_modules);
	op_generated_deinit(&kernel->generated);
	op_image_put((struct op_image *)kernel->core);
	op_image_put((struct op_image *)kernel->hidden);
	free(kernel);
}

struct op_error *op_kernel_note(struct op_kernel *kernel, const struct op_kernel_code *code)
{
	if (!code->is_module)
		return op_generated_note(&kernel->generated, code);
	op_modules_note(kernel->modules, code);
	return NULL;
}

static void load_core(struct op_kernel *kernel)
{
	struct op_kimage *core = kernel->core;

	kernel->core_loaded = true;
	core->start = op_kallsyms_text();
	if (core->start && !op_ksyms_load(&core->symbols, core->name, core->instance)) {
		op_auto_kallsyms struct op_kallsyms kallsyms = { 0 };

		op_kimage_read_core(core, &kallsyms, core->start);
		if (core->symbols.end)
			op_ksyms_save(&core->symbols, core->name, core->instance);
	}
	if (core->symbols.end) {
		op_kimage_read_id(core, "/sys/kernel/notes");
		return;
	}
	kernel->hidden->image.ident.problem =
		"/proc/kallsyms hid the kernel's addresses (kernel.kptr_restrict)";
	op_warnf(&kernel->notices, EPERM, HIDDEN_CURE,
		 "kernel code will have no names, since /proc/kallsyms hides its addresses");
}

static struct op_kimage *find_recorded(const struct op_kernel *kernel, uint64_t address)
{
	for (size_t i = kernel->recorded_modules.n; i--;) {
		struct op_kimage *module = kernel->recorded_modules.v[i];

		if (address - module->start < module->symbols.end)
			return module;
	}
	return NULL;
}

struct op_image *op_kernel_find(struct op_kernel *kernel, uint64_t address, uint64_t time,
				uint64_t *offset)
{
	struct op_kimage *found = NULL;

	if (!kernel->core_loaded)
		load_core(kernel);
	if (address - kernel->core->start < kernel->core->symbols.end) {
		found = kernel->core;
	} else if (!kernel->modules) {
		found = op_generated_announced(&kernel->generated, address) ?:
				find_recorded(kernel, address);
	} else if (kernel->core->symbols.end) {
		found = op_generated_announced(&kernel->generated, address);
		found = found ?: op_modules_find(kernel->modules, address, time);
		found = found ?: op_generated_find(&kernel->generated, address, time);
	}
	*offset = found ? address - found->start : 0;
	return &(found ?: kernel->hidden)->image;
}

/* Returns the address of the function that holds @address, or 0 if there is none. */
static uint64_t function_start(struct op_kernel *kernel, uint64_t address, uint64_t time)
{
	struct op_function function;
	uint64_t offset;
	struct op_image *image = op_kernel_find(kernel, address, time, &offset);

	return op_image_function(image, offset, &function) ? address - offset + function.start : 0;
}

uint64_t op_kernel_frame(struct op_kernel *kernel, const uint64_t *chain, uint32_t n,
			 uint32_t index, uint64_t time)
{
	if (index != 1 || !OP_KERNEL_LINK_MARK)
		return chain[index];
	/* The registers that a software event makes up have no link, and their frame repeats the leaf. */
	if (!(chain[1] & OP_KERNEL_LINK_MARK))
		return chain[1] == chain[0] ? 0 : chain[1];

	uint64_t link = chain[1] - OP_KERNEL_LINK_MARK;

	if (n > 2 && link == chain[2])
		return 0;

	uint64_t own = function_start(kernel, chain[0], time);
	uint64_t caller = function_start(kernel, link, time);

	/* A function that has saved the register may keep a pointer to another function in it. */
	return own && caller && caller != own && caller != link ? link : 0;
}

bool op_kernel_is_entry(const struct op_kernel *kernel, uint64_t address)
{
	const struct op_ksyms *symbols = &kernel->core->symbols;
	uint64_t offset = address - kernel->core->start;
	struct op_function function;

	if (!symbols->entry_end || (offset >= symbols->entry_start && offset < symbols->entry_end))
		return true;
	return op_ksyms_find(symbols, offset, &function) && op_arch_is_entry_symbol(function.name);
}

/* The name of a BPF program includes a hash of its instructions, so it identifies the code. */
static op_must_check struct op_error *locate_generated(const char *name, uint64_t *address)
{
	op_auto_kallsyms struct op_kallsyms kallsyms = { 0 };
	struct op_kallsym symbol;

	while (op_kallsyms_next(&kallsyms, &symbol)) {
		if (symbol.address && op_is_generated(symbol.module) &&
		    !strcmp(symbol.name, name)) {
			*address = symbol.address;
			return NULL;
		}
	}
	return op_error_new(ESTALE, "record again",
			    "the program has been unloaded since it was sampled");
}

static op_must_check struct op_error *locate_module(const struct op_ident *ident, uint64_t *address)
{
	op_auto_vec op_loaded_modules list = { 0 };
	char instance[64];

	OP_TRY(op_list_modules(&list));
	op_vec_each(m, &list) {
		if (strcmp(m->name, ident->path) != 0)
			continue;
		op_kernel_instance(instance, sizeof(instance), m->load);
		*address = m->start;
		if (strcmp(instance, ident->instance) == 0)
			return NULL;
		return op_error_new(ESTALE, "record again",
				    "the module %s has been loaded again since it was sampled",
				    ident->path);
	}
	return op_error_new(ESTALE, "record again",
			    "the module %s has been unloaded since it was sampled", ident->path);
}

struct op_error *op_kernel_locate(const struct op_ident *ident, uint64_t *address)
{
	if (!ident->instance || !*op_boot_id() || !op_starts_with(ident->instance, op_boot_id()))
		return op_error_new(
			ESTALE, "use an archive that oparchive made then, or record again",
			"%s was sampled on another machine, or before the last boot", ident->path);
	*address = op_kallsyms_text();
	if (!*address)
		return op_error_new(EPERM, HIDDEN_CURE,
				    "/proc/kallsyms hides the kernel's addresses");
	if (ident->kind == OP_IMAGE_MODULE)
		return locate_module(ident, address);
	return ident->kind == OP_IMAGE_KERNEL_JIT ? locate_generated(ident->path, address) : NULL;
}
