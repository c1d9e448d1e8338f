/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Tracks which module was loaded at which address, and when. /proc/modules is read again whenever
 * the kernel announces a change, and whenever a sample is newer than the last reading.
 */
#ifndef OP_KERNEL_MODULES_H
#define OP_KERNEL_MODULES_H

#include "libop/kernel/image.h"
#include "libop/kernel/kernel.h"

#define OP_MODULE_PLT ".plt"

/*
 * Where a call cannot reach the kernel, as on arm64, it goes through a stub. A module's stubs follow
 * its last function, and kallsyms does not list them. Returns their address, or 0 if the module has
 * none or the user is not root.
 */
uint64_t op_module_plt(const char *name);

struct op_modules;

op_must_check struct op_error *op_modules_create(struct op_modules **out);
void op_modules_destroy(struct op_modules *modules);
/* Makes the time of a load or unload exact, from a record among the samples. */
void op_modules_note(struct op_modules *modules, const struct op_kernel_code *code);
/*
 * Returns NULL if no module held @address at @time, or if either of two may have. The image is
 * valid until the next call.
 */
struct op_kimage *op_modules_find(struct op_modules *modules, uint64_t address, uint64_t time);

struct op_loaded_module {
	char name[64];
	uint64_t start, size;
	uint64_t load; /* differs from one load to the next */
	bool live; /* it has finished loading */
};

typedef OP_VEC(struct op_loaded_module) op_loaded_modules;

/* Appends the modules that are loaded now. */
op_must_check struct op_error *op_list_modules(op_loaded_modules *list);
/*
 * Parses a line of /proc/modules, "NAME SIZE REFERENCES USERS STATE ADDRESS", and modifies it.
 * The line may have any length; a name that does not fit is truncated.
 */
bool op_parse_module(char *line, struct op_loaded_module *module);

#endif
