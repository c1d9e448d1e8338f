/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What probing needs to know of an instruction set. Each architecture's folder implements it. */
#ifndef OP_ARCH_INSN_H
#define OP_ARCH_INSN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "libop/arch/native.h"

enum op_insn_kind {
	OP_INSN_PLAIN,
	OP_INSN_LANDING, /* does nothing but mark where an indirect jump may land */
	OP_INSN_CALL,
	OP_INSN_BRANCH, /* conditionally, to @target */
	OP_INSN_JUMP, /* to @target */
	OP_INSN_JUMP_SLOT, /* to the address that is stored at @target */
	OP_INSN_JUMP_COMPUTED,
	OP_INSN_RETURN,
	OP_INSN_TRAP,
};

/* What an instruction does to a return that follows it, if that one cannot be probed itself. */
struct op_last_step {
	int32_t pops; /* the bytes that it adds to the stack pointer */
	uint8_t link_word; /* if it loads the return address: from which word of the stack, from 1 */
	bool is_known;
};

/* The most bytes of a linker's stub, such as a PLT entry, up to and including its jump. */
#define OP_STUB_MAX 32

struct op_insn {
	enum op_insn_kind kind;
	uint8_t length;
	bool probeable; /* the kernel accepts a uprobe here, and runs the instruction correctly */
	bool moves_stack;
	bool unlikely; /* compilers do not write this, so it may be data */
	bool checks_go_stack; /* it compares the stack pointer with a goroutine's limit */
	uint64_t target;
	uint64_t refers_to; /* the fixed address in an operand, or 0 */
	struct op_last_step as_last_step;
};

/*
 * Returns false if the bytes are not a valid instruction. Where it takes several to make an address,
 * or to jump in a linker's stub, the first stands for all, if @size covers them.
 */
bool op_insn_decode(const uint8_t *bytes, size_t size, uint64_t address, unsigned int word_size,
		    struct op_insn *out);

/* Why no code of this word size can be probed, or NULL. */
const char *op_why_unprobeable(unsigned int word_size);

/* The subdirectories of glibc-hwcaps that this processor can use, best first, then NULL. */
const char *const *op_cpu_levels(unsigned int word_size);
/* The default library directories, relative to / and to /usr, then NULL. */
const char *const *op_library_directories(unsigned int word_size);
/* The prefix of the kernel's symbol for a system call. */
const char *op_system_call_prefix(void);

#endif
