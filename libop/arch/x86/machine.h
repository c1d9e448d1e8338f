/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The constants of x86-64 and of its 32-bit processes. Include libop/arch/native.h for them. */
#ifndef OP_ARCH_X86_MACHINE_H
#define OP_ARCH_X86_MACHINE_H

#include <elf.h>
#include <stddef.h>
#include <stdint.h>

/* The order is that of the 64-bit DWARF register numbers, for 32-bit processes too. */
enum op_reg {
	OP_REG_AX,
	OP_REG_DX,
	OP_REG_CX,
	OP_REG_BX,
	OP_REG_SI,
	OP_REG_DI,
	OP_REG_BP,
	OP_REG_SP,
	OP_REG_R8,
	OP_REG_R9,
	OP_REG_R10,
	OP_REG_R11,
	OP_REG_R12,
	OP_REG_R13,
	OP_REG_R14,
	OP_REG_R15,
	OP_REG_IP,
	OP_REG_COUNT
};

/* Code outside this folder uses only these, OP_REG_SP and OP_REG_IP. */
#define OP_REG_FP OP_REG_BP
#define OP_REG_GOROUTINE OP_REG_R14 /* where Go keeps the running goroutine */
#define OP_REG_KEPT OP_REG_R14 /* this and the next: where an interpreter may keep its state */
#define OP_REG_RESULT OP_REG_AX /* the result of a system call */

/* The registers that are callee-saved at either word size. OP_REG_FP comes first. */
#define OP_PRESERVED_COUNT 8
#define OP_PRESERVED_REGS                                      \
	{                                                      \
		OP_REG_BP,  OP_REG_BX,	OP_REG_SI,  OP_REG_DI, \
		OP_REG_R12, OP_REG_R13, OP_REG_R14, OP_REG_R15 \
	}

/* How far below the CFA one is saved, in words. They lie at the top of a frame. */
typedef uint8_t op_slot_t;

/* The value of perf_event_attr.sample_regs_user, and the order in which a sample holds them. */
#define OP_PERF_REGS_MASK 0xff01ffULL
#define OP_PERF_REGS_ORDER                                                       \
	{ OP_REG_AX,  OP_REG_BX,  OP_REG_CX,  OP_REG_DX,  OP_REG_SI, OP_REG_DI,  \
	  OP_REG_BP,  OP_REG_SP,  OP_REG_IP,  OP_REG_R8,  OP_REG_R9, OP_REG_R10, \
	  OP_REG_R11, OP_REG_R12, OP_REG_R13, OP_REG_R14, OP_REG_R15 }

enum {
	OP_INSN_MAX = 15, /* the length of the longest instruction */
	OP_BREAKPOINT_SIZE = 1,
	OP_BREAKPOINT_IP_OFFSET = 1, /* how far past a breakpoint the IP is when it traps */
	/* A uprobe single-steps a copy of the probed instruction in an out-of-line slot. */
	OP_STEP_SLOT_SIZE = 128,
};

static inline size_t op_page_size(void)
{
	return 4096;
}

/* A call pushes its return address, so no register holds one. */
#define OP_HAS_LINK_REGISTER 0
#define OP_REG_LINK OP_REG_IP
#define OP_UNWINDS_32_BIT 1
#define OP_GO_CLEARS_FRAME_POINTER 0 /* as it changes to a system stack */

/* The address in a saved return address, which is never signed here. */
static inline uint64_t op_unsigned_address(uint64_t saved)
{
	return saved;
}

/* The ELF machine (EM_*) of the processes that have this word size. */
static inline uint16_t op_arch_machine(unsigned int word_size)
{
	return word_size == 4 ? EM_386 : EM_X86_64;
}

/* A glob for the core PMU's name in sysfs. A hybrid processor has cpu_core and cpu_atom. */
#define OP_CORE_PMU_GLOB "cpu*"

/* The event number and the unit mask in the perf_event_attr.config of a raw event. */
static inline uint32_t op_raw_event_code(uint64_t config)
{
	return (uint32_t)((config & 0xff) | (config >> 24 & 0xf00));
}

static inline uint32_t op_raw_event_unit_mask(uint64_t config)
{
	return config >> 8 & 0xff;
}

/* OProfile's names for processors, each with libpfm4's name for the same model. */
#define OP_OPROFILE_CPU_NAMES                      \
	{ { "core_2", "core" },                    \
	  { "nehalem|core_i7", "nhm" },            \
	  { "westmere", "wsm" },                   \
	  { "sandybridge", "snb" },                \
	  { "ivybridge", "ivb" },                  \
	  { "haswell", "hsw" },                    \
	  { "broadwell", "bdw" },                  \
	  { "skylake", "skl" },                    \
	  { "silvermont", "slm" },                 \
	  { "goldmont", "glm" },                   \
	  { "hammer", "amd64_k8_revf" },           \
	  { "family10", "amd64_fam10h_istanbul" }, \
	  { "family15h", "amd64_fam15h_interlagos" } }

#endif
