/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Leads a recipe to a runtime's thread-local variable. */
#ifndef OP_RUNTIME_TLS_H
#define OP_RUNTIME_TLS_H

#include "libop/arch/thread_local.h"
#include "libop/runtime/assemble.h"
#include "libop/runtime/reader.h"

/* Where the variable is in one process. */
struct op_tls_address {
	uint32_t module; /* 0 if @offset is from the thread pointer */
	int32_t offset;
};

/* Finds the variable that the exported @function starts by reading, or has its first callee read. */
op_must_check struct op_error *op_tls_find(struct op_exports *file, const char *function,
					   struct op_thread_local *out);
/* Returns false until the dynamic linker has relocated the file. */
bool op_tls_resolve(struct op_runtime *runtime, const struct op_thread_local *variable,
		    struct op_tls_address *out);
/* Writes the steps that load the variable into the register @to. */
void op_asm_load_tls(struct op_assembler *as, uint8_t to, const struct op_tls_address *address);

#endif
