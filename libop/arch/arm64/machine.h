/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The constants of arm64. Include libop/arch/native.h for them. */
#ifndef OP_ARCH_ARM64_MACHINE_H
#define OP_ARCH_ARM64_MACHINE_H

#include <elf.h>
#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

/* The order is that of the DWARF register numbers, of perf_event and of the driver. */
enum op_reg {
	OP_REG_X0,
	OP_REG_X8 = 8,
	OP_REG_X13 = 13,
	OP_REG_X16 = 16,
	OP_REG_X17,
	OP_REG_X18,
	OP_REG_X19,
	OP_REG_X20,
	OP_REG_X21,
	OP_REG_X22,
	OP_REG_X23,
	OP_REG_X24,
	OP_REG_X25,
	OP_REG_X26,
	OP_REG_X27,
	OP_REG_X28,
	OP_REG_X29,
	OP_REG_X30,
	OP_REG_SP,
	OP_REG_IP,
	OP_REG_COUNT
};

/* Code outside this folder uses only these, OP_REG_SP and OP_REG_IP. */
#define OP_REG_FP OP_REG_X29
#define OP_REG_LINK OP_REG_X30 /* where a call leaves its return address */
#define OP_REG_GOROUTINE OP_REG_X28 /* where Go keeps the running goroutine */
#define OP_REG_KEPT OP_REG_X27 /* this and the next: where an interpreter may keep its state */
#define OP_REG_RESULT OP_REG_X0 /* the result of a system call */

/* The callee-saved registers. OP_REG_FP comes first, and then OP_REG_LINK. */
#define OP_PRESERVED_COUNT 12
#define OP_PRESERVED_REGS                                                         \
	{ OP_REG_X29, OP_REG_X30, OP_REG_X19, OP_REG_X20, OP_REG_X21, OP_REG_X22, \
	  OP_REG_X23, OP_REG_X24, OP_REG_X25, OP_REG_X26, OP_REG_X27, OP_REG_X28 }

/* How far below the CFA one is saved, in words. They lie at the bottom of a frame. */
typedef uint16_t op_slot_t;

/* The value of perf_event_attr.sample_regs_user, and the order in which a sample holds them. */
#define OP_PERF_REGS_MASK ((1ULL << OP_REG_COUNT) - 1)
#define OP_PERF_REGS_ORDER                                                    \
	{ 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16, \
	  17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32 }

enum {
	OP_INSN_MAX = 4, /* the length of the longest instruction */
	OP_BREAKPOINT_SIZE = 4,
	OP_BREAKPOINT_IP_OFFSET = 0, /* how far past a breakpoint the IP is when it traps */
	/* A uprobe single-steps a copy of the probed instruction in an out-of-line slot. */
	OP_STEP_SLOT_SIZE = 4,
};

static inline size_t op_page_size(void)
{
	return (size_t)getpagesize();
}

#define OP_HAS_LINK_REGISTER 1
#define OP_UNWINDS_32_BIT 0
#define OP_GO_CLEARS_FRAME_POINTER 1 /* as it changes to a system stack */

/*
 * The address in a saved return address. Pointer authentication signs one in the bits above those
 * of the address space, and the kernel maps nothing above 48 bits unless a program asks for it.
 */
static inline uint64_t op_unsigned_address(uint64_t saved)
{
	return saved & ((1ULL << 48) - 1);
}

/* The ELF machine (EM_*) of the processes that have this word size. */
static inline uint16_t op_arch_machine(unsigned int word_size)
{
	return word_size == 4 ? EM_ARM : EM_AARCH64;
}

/* A glob for the core PMU's name in sysfs. With big and little cores, each kind has its own. */
#define OP_CORE_PMU_GLOB "armv[89]_*"

/* The event number and the unit mask in the perf_event_attr.config of a raw event. */
static inline uint32_t op_raw_event_code(uint64_t config)
{
	return config & 0xffff;
}

static inline uint32_t op_raw_event_unit_mask(uint64_t config)
{
	return 0;
}

/* OProfile's names for processors, each with libpfm4's name for the same model. */
#define OP_OPROFILE_CPU_NAMES             \
	{ { "armv8-ca53", "arm_ac53" },   \
	  { "armv8-ca57", "arm_ac57" },   \
	  { "armv8-xgene", "arm_xgene" }, \
	  { "armv8-thunderx2", "arm_thunderx2" } }

#endif
