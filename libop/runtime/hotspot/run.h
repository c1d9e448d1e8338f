/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * HotSpot's code keeps to no convention in its prologues, epilogues, adapters and stubs, and has no
 * unwind tables. So it is run onwards here, on values that are terms of the present registers, until
 * it leaves its frame or comes to a point at which the JVM knows the frame.
 */
#ifndef OP_RUNTIME_HOTSPOT_RUN_H
#define OP_RUNTIME_HOTSPOT_RUN_H

#include "libop/runtime/hotspot/rule.h"

enum {
	OP_JVM_STORES_MAX = 24,
	OP_JVM_FORKS_MAX = 12,
	OP_JVM_TARGETS_MAX = 128,
};

struct op_jvm_store {
	struct op_jvm_value address, value;
};

struct op_jvm_path {
	uint64_t pc;
	struct op_jvm_value r[OP_REG_IP];
	struct op_jvm_store stores[OP_JVM_STORES_MAX];
	unsigned int n_stores;
};

struct op_jvm_run {
	struct op_jvm *vm;
	struct op_jvm_blob *blob;
	struct op_jvm_path path, forks[OP_JVM_FORKS_MAX];
	uint64_t targets[OP_JVM_TARGETS_MAX];
	unsigned int n_forks, n_targets;
	uint16_t last_unknown; /* they are numbered from above OP_REG_COUNT */
	int32_t pushed; /* the most bytes that any path had popped when it jumped */
	bool has_lost_sp; /* on some path, so that @pushed says nothing */
	struct op_jvm_rule rule;
	struct op_jvm_activation activation;
	bool has_rule; /* it may be that of a jump to other code, which a better one replaces */
};

enum op_jvm_outcome {
	OP_JVM_GOES_ON,
	OP_JVM_PATH_ENDS,
	OP_JVM_FOUND
};

static inline struct op_jvm_value op_jvm_in_register(enum op_reg reg)
{
	return (struct op_jvm_value){ .reg = reg };
}

static inline struct op_jvm_value op_jvm_plus(struct op_jvm_value value, int64_t offset)
{
	value.offsets[value.loads] =
		(int32_t)((uint32_t)value.offsets[value.loads] + (uint32_t)offset);
	return value;
}

/* A new value, which can still serve as an address. */
struct op_jvm_value op_jvm_unknown(struct op_jvm_run *run);
struct op_jvm_value op_jvm_load(struct op_jvm_run *run, struct op_jvm_value address);
void op_jvm_store(struct op_jvm_run *run, struct op_jvm_value address, struct op_jvm_value value);

/* Takes @rule as the one that holds where the path is. */
enum op_jvm_outcome op_jvm_conclude(struct op_jvm_run *run, struct op_jvm_rule rule);
enum op_jvm_outcome op_jvm_conclude_interpreted(struct op_jvm_run *run);
enum op_jvm_outcome op_jvm_conclude_whole(struct op_jvm_run *run);
/* The frame is gone, and @reg has its return address. */
enum op_jvm_outcome op_jvm_conclude_popped(struct op_jvm_run *run, enum op_reg reg);

/* The path has moved past the instruction in each of these. */
enum op_jvm_outcome op_jvm_call(struct op_jvm_run *run);
enum op_jvm_outcome op_jvm_branch(struct op_jvm_run *run, uint64_t target, bool is_taken);
enum op_jvm_outcome op_jvm_jump_away(struct op_jvm_run *run);

/* The rest is for each instruction set to define. */

struct op_jvm_insn {
	enum {
		OP_JVM_INSN_PLAIN,
		OP_JVM_INSN_POLL, /* it may be one for a safepoint */
		OP_JVM_INSN_CALL,
		OP_JVM_INSN_RETURN,
		OP_JVM_INSN_BRANCH,
		OP_JVM_INSN_JUMP,
		OP_JVM_INSN_JUMP_COMPUTED,
	} kind;
	uint8_t length;
	int64_t distance; /* of a branch or a jump, from its end */
};

/* Returns false at a trap, outside @blob, and once the stack in hand has cost too much. */
bool op_jvm_decode(struct op_jvm *vm, const struct op_jvm_blob *blob, uint64_t pc,
		   struct op_jvm_insn *out);
/* Runs the path's next instruction. */
enum op_jvm_outcome op_jvm_advance(struct op_jvm_run *run);
/* The rule at a function's entry. */
struct op_jvm_rule op_jvm_frameless(void);
/* A bit for each register that would mislead at the interrupted instruction @pc. */
uint64_t op_jvm_stale_registers(struct op_jvm *vm, const struct op_jvm_blob *blob, uint64_t pc);

#endif
