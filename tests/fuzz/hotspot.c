// SPDX-License-Identifier: GPL-2.0-or-later
/* HotSpot's reader on any memory: its tables, its blobs, its methods and its machine code. */
#include "libop/runtime/hotspot/vm.h"
#include "libop/runtime/readers.h"
#include "tests/fuzz/runtime_input.h"

/* The input is padded to this size, so that its start is at this address too. */
#define BASE 0x2000
/* The JVM's variables come after the registers and a short stack. */
#define VARIABLE(n) (BASE + 0x400 + 8 * (n))

static const struct op_jvm_layout layout = {
	.address_of = { VARIABLE(0), VARIABLE(1), VARIABLE(2), VARIABLE(3), VARIABLE(4),
			VARIABLE(5) },
	.size_of = { .block = 8,
		     .const_method = 16,
		     .pool = 16,
		     .pc_desc = 8,
		     .cache = 8,
		     .call = 24,
		     .klass = 24 },
	.array = { .data = 8 },
	.space = { .high = 8 },
	.heap = { .map = 16, .shift = 24 },
	.queue = { .size = 8 },
	.blob = { 0, 8, 12, 16, 24, 32, 40, 20, 48 },
	.nmethod = { 56, 64, 68, 76, 72, 80, 88, 96, 100, 104, 112, 120 },
	.pc_desc = { .scope = 4 },
	.method = { .flags = 8, .code_size = 10, .name = 12 },
	.pool = { .length = 8, .source = 12, .cache = 48, .classes = 56 },
	.call = { .direct = 8, .final = 16, .constant = 10 },
	.subclass = 8,
	.vtable_length = 16,
	.symbol = { .text = 2 },
	.counter = { .count = 4, .name = 4, .value = 8 },
};

static void attach_with_layout(struct op_runtime *runtime)
{
	struct op_jvm *vm = runtime->state;

	vm->at = layout;
	vm->has_layout = true;
	op_jvm_attach(runtime);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint32_t versions[] = { 17, 21, 25 };
	static uint8_t memory[BASE];
	struct op_jvm_file file = { 0 };

	if (!size || size > BASE)
		return 0;
	memset(mempcpy(memory, data, size), 0, BASE - size);
	file.version = versions[memory[0] % OP_ARRAY_SIZE(versions)];
	for (size_t i = 0; i < OP_JVM_COLUMNS; i++) {
		file.fields[i] = VARIABLE(6 + i);
		file.types[i] = i < OP_JVM_FIELD_NAME ? file.fields[i] : 0;
	}
	fuzz_reader(&op_hotspot_reader, &file, memory[1] & 1 ? NULL : attach_with_layout, memory,
		    BASE);
	return 0;
}
