// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/tls.h"

#include <errno.h>
#include <string.h>

#include "libop/arch/insn.h"
#include "libop/elf/dynamic.h"

/* The thread pointer leads to glibc's dynamic thread vector, which has each module's block. */
enum {
	DTV_ENTRY_BYTES = 16,
	MODULES_MAX = 1 << 16,
};

static bool needs_glibc(const struct op_elf *elf)
{
	static const char glibc[] = "libc.so.6";
	struct op_span strings = op_dynamic_strings(elf);
	char name[sizeof(glibc)];
	struct op_dynamic it;

	for (op_dynamic_init(&it, elf); op_dynamic_next(&it);)
		if (it.tag == DT_NEEDED && it.value < strings.size &&
		    op_read_at(elf->fd, strings.offset + it.value, name, sizeof(name)) &&
		    !memcmp(name, glibc, sizeof(name)))
			return true;
	return false;
}

static uint64_t first_callee(const uint8_t *code, size_t size, uint64_t address)
{
	struct op_insn insn;

	for (size_t at = 0; op_insn_decode(code + at, size - at, address + at, 8, &insn);
	     at += insn.length)
		if (insn.kind != OP_INSN_PLAIN && insn.kind != OP_INSN_LANDING)
			return insn.kind == OP_INSN_CALL ? insn.target : 0;
	return 0;
}

/* Ruby on arm64 reads its variable in a function of its own, lest a fiber keep the address. */
static bool find_at(struct op_exports *file, uint64_t address, struct op_thread_local *out)
{
	uint8_t code[128];

	for (int depth = 0; depth < 2; depth++) {
		if (!address || !op_exports_read(file, address, code, sizeof(code)))
			break;
		if (op_thread_local_in(code, sizeof(code), address, out))
			return true;
		address = first_callee(code, sizeof(code), address);
	}
	return false;
}

struct op_error *op_tls_find(struct op_exports *file, const char *function,
			     struct op_thread_local *out)
{
	if (!find_at(file, op_exports_address(file, function), out))
		return op_error_new(ENOTSUP, "use a stock build",
				    "its thread-local state was not found in %s()", function);
	out->has_glibc = needs_glibc(file->elf);
	if (out->module_slot && !out->has_glibc)
		return op_error_new(ENOTSUP, "use a build for glibc",
				    "a library's thread-local state can be found only with glibc");
	return NULL;
}

bool op_tls_resolve(struct op_runtime *runtime, const struct op_thread_local *variable,
		    struct op_tls_address *out)
{
	uint64_t slot[2] = { 0 }; /* a module's ID, and an offset */
	uint64_t pair = variable->module_slot ? runtime->bias + variable->module_slot : 0;

	if (!pair && variable->offset_slot) {
		slot[1] = op_remote_u64(runtime->memory, runtime->bias + variable->offset_slot);
		if (!op_is_static_tls_offset((int64_t)slot[1])) {
			pair = slot[1];
			if (!pair || !variable->is_descriptor || !variable->has_glibc)
				return false;
		}
	}
	if (pair && (!op_remote_read(runtime->memory, pair, slot, sizeof(slot)) || !slot[0] ||
		     slot[0] > MODULES_MAX))
		return false;
	*out = (struct op_tls_address){ .module = (uint32_t)slot[0],
					.offset = (int32_t)(slot[1] + (uint64_t)variable->offset) };
	return true;
}

void op_asm_load_tls(struct op_assembler *as, uint8_t to, const struct op_tls_address *address)
{
	if (address->module) {
		op_asm(as, OP_DO_LOAD64, to, OP_R_THREAD, op_thread_layout.dtv);
		op_asm(as, OP_DO_LOAD64, to, to, (int32_t)address->module * DTV_ENTRY_BYTES);
	}
	op_asm(as, OP_DO_LOAD64, to, address->module ? to : OP_R_THREAD, address->offset);
}
