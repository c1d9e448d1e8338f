// SPDX-License-Identifier: GPL-2.0-or-later
/* Symbol tables and MiniDebugInfo, as recording, reports and OProfile's sessions read them. */
#include "libop/disasm/labels.h"
#include "libop/elf/ada.h"
#include "libop/elf/names.h"
#include "libop/legacy/symbols.h"
#include "tests/fuzz/elf_input.h"

enum {
	FUNCTIONS_MAX = 4096
};

static void read_functions(const struct op_elf *elf)
{
	op_cleanup(op_names_deinit) struct op_names names;
	struct op_name_sources sources = {
		.binary = elf, .loads = elf->loads, .n_loads = elf->n_loads, .limit = FUNCTIONS_MAX
	};

	op_ignore_error(op_names_init(&names, &sources));
	require(names.symbols.all.n <= FUNCTIONS_MAX);
	require(names.embedded.size <= FUNCTIONS_MAX * OP_MINIDEBUGINFO_PER_FUNCTION);
	list_functions(&names.symbols);
	op_symbols_load_names(&names.symbols);
	list_functions(&names.symbols);
}

static void read_labels(const struct op_elf *elf)
{
	op_cleanup(op_labels_deinit) struct op_labels labels = { 0 };
	struct op_label label;
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", elf->fd);
	op_ignore_error(op_labels_add_data(&labels, path));
	op_labels_sort(&labels);
	op_vec_each(known, &labels.all)
		require(op_labels_find(&labels, known->address, &label) &&
			label.name == known->name);
}

static void read_jit_symbols(const struct op_elf *elf)
{
	op_cleanup(op_profile_deinit) struct op_profile profile;
	const struct op_ident ident = { .kind = OP_IMAGE_JIT, .path = "input" };
	uint32_t image;

	op_profile_init(&profile);
	require(!op_failed(op_profile_image(&profile, &ident, NULL, &image)));
	op_ignore_error(op_legacy_load_jit(elf->fd, &profile, image));
}

static void read_ada_units(const struct op_elf *elf)
{
	op_cleanup(op_ada_units_deinit) struct op_ada_units units = { 0 };

	op_ada_units_add(&units, elf);
	/* Every function of a unit gets the same answer. */
	require(op_ada_units_have(&units, "pkg__run") == op_ada_units_have(&units, "_ada_pkg"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_cleanup(op_elf_close) struct op_elf elf;

	if (!open_input(&elf, data, size))
		return 0;
	read_functions(&elf);
	read_labels(&elf);
	read_jit_symbols(&elf);
	read_ada_units(&elf);
	return 0;
}
