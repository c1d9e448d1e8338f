/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A blob is one piece of the JVM's generated code. That of a compiled method, an nmethod, has a
 * sorted table of PcDescs. Each says which methods, inlined in each other, are active at one address.
 *
 * Limits: a blob has at most 64 MB, and is found in at most 4,096 hops.
 */
#ifndef OP_RUNTIME_HOTSPOT_BLOB_H
#define OP_RUNTIME_HOTSPOT_BLOB_H

#include "libop/runtime/hotspot/vm.h"

enum op_jvm_blob_kind {
	OP_JVM_STUB,
	OP_JVM_COMPILED,
	OP_JVM_WRAPPER, /* it calls a native method */
	OP_JVM_INTERPRETER,
	OP_JVM_ADAPTERS, /* between the conventions of interpreted and compiled calls */
	OP_JVM_DEOPTIMIZER,
	OP_JVM_SAFEPOINT,
};

struct op_jvm_blob {
	uint64_t address;
	enum op_jvm_blob_kind kind;
	char name[64];
	uint64_t identity; /* as from op_jvm_blob_identity() */
	uint64_t read_at; /* for an nmethod, when it was first read */
	uint64_t since; /* its code and its tables have not changed since this time */
	uint64_t seen_at; /* the time of the last sample for which it was found */
	struct op_jvm_range code;
	uint32_t frame_size; /* in bytes, with the return address; 0 if it states none */
	bool is_whole_at_calls; /* it is a stub whose frame then has that size */

	/* For an nmethod. */
	uint64_t method;
	uint32_t id; /* of its compilation */
	uint64_t body; /* the end of the prologue */
	uint64_t stubs; /* the end of the body */
	uint64_t handlers; /* the code for exceptions and deoptimization */
	uint64_t deopt,
		deopt_mh; /* either takes the place of the return address of a stale frame */
	uint32_t original_pc; /* where in the frame that address is then kept */
	uint64_t pcs, scopes, metadata;
	uint32_t n_pcs;
	struct op_jvm_range gap; /* the last search found no PcDesc here */
};

/* Finds the blob that holds @pc now. */
bool op_jvm_find_blob(struct op_jvm *vm, uint64_t pc, struct op_jvm_blob *out);
/* Returns a number that changes when the blob's memory is reused; 0 if it is free or unreadable. */
uint64_t op_jvm_blob_identity(const struct op_jvm *vm, uint64_t address, bool is_nmethod);

static inline bool op_jvm_is_nmethod(enum op_jvm_blob_kind kind)
{
	return kind == OP_JVM_COMPILED || kind == OP_JVM_WRAPPER;
}

/* Returns the innermost scope of the PcDesc for exactly @pc, or 0. */
uint32_t op_jvm_scope_at(const struct op_jvm *vm, struct op_jvm_blob *blob, uint64_t pc);

struct op_jvm_scope {
	uint64_t method;
	uint32_t bci;
	uint32_t caller; /* the scope that it is inlined in, or 0 */
};

bool op_jvm_read_scope(const struct op_jvm *vm, const struct op_jvm_blob *blob, uint32_t scope,
		       struct op_jvm_scope *out);

#endif
