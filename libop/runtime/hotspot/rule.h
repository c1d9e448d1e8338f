/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How to leave a frame of the JVM's code. All that knows the instruction set is in arch/. */
#ifndef OP_RUNTIME_HOTSPOT_RULE_H
#define OP_RUNTIME_HOTSPOT_RULE_H

#include "libop/runtime/hotspot/blob.h"

#define OP_JVM_LOADS_MAX 3

/*
 * A value in terms of a frame's registers and stack: register @reg plus offsets[0], and then for
 * each of @loads, the word at that address plus the next offset.
 */
struct op_jvm_value {
	uint16_t reg; /* an enum op_reg; anything above stands for some value that is not known */
	uint16_t loads;
	int32_t offsets[OP_JVM_LOADS_MAX + 1];
};

static inline bool op_jvm_is_known(const struct op_jvm_value *value)
{
	return value->reg < OP_REG_IP;
}

/* The caller's registers. @sp is unknown where the caller has no need of it. */
struct op_jvm_rule {
	struct op_jvm_value ip, sp, fp;
};

/* What an interpreted frame runs. Both are unknown in code that makes no such frame. */
struct op_jvm_activation {
	struct op_jvm_value method, bcp;
};

extern const struct op_jvm_machine {
	enum op_reg bcp; /* in which the interpreter points at the current bytecode */
	enum op_reg thread;
	int bcp_slot; /* in words from an interpreted frame's frame pointer */
	uint64_t clobbered; /* a bit for each register that a call does not preserve */
} op_jvm_machine;

/* The rules of whole frames: one of @size bytes, one with a frame pointer, an interpreted one. */
struct op_jvm_rule op_jvm_rule_by_size(uint32_t size);
struct op_jvm_rule op_jvm_rule_by_frame_pointer(void);
struct op_jvm_rule op_jvm_rule_of_interpreter(struct op_jvm_activation *activation);
/* The rule of a frame that the JVM knows at the call that ends at @pc. */
struct op_jvm_rule op_jvm_rule_at_call(const struct op_jvm *vm, const struct op_jvm_blob *blob,
				       uint64_t pc);

/*
 * While an interpreted frame may lack some of its fixed part: how many words there are from the
 * stack pointer up to and with the one at the frame pointer. Otherwise 0.
 */
unsigned int op_jvm_words_built(const struct op_frame_regs *frame);

/*
 * Follows the code of @frame onwards until its shape is certain. The result depends on its address,
 * on whether it was interrupted, and in the interpreter on op_jvm_words_built().
 */
bool op_jvm_derive_rule(struct op_jvm *vm, struct op_jvm_blob *blob,
			const struct op_frame_regs *frame, struct op_jvm_rule *out,
			struct op_jvm_activation *activation);
/* Whether a call ends at @pc. */
bool op_jvm_follows_call(const struct op_jvm *vm, const struct op_jvm_blob *blob, uint64_t pc);
/*
 * Returns the scope of the PcDesc that best describes the instruction at @pc, or 0. Sets @loops if
 * it is in a loop that has none.
 */
uint32_t op_jvm_scope_near(struct op_jvm *vm, struct op_jvm_blob *blob, uint64_t pc, bool *loops);

#endif
