/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The ELF machines (EM_*) that a session's images may be for, whichever machine reads it. */
#ifndef OP_PROFILE_MACHINE_H
#define OP_PROFILE_MACHINE_H

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Returns NULL for a machine that no release has recorded on. */
static inline const char *op_machine_name(uint16_t machine)
{
	switch (machine) {
	case EM_X86_64:
		return "x86-64";
	case EM_386:
		return "i386";
	case EM_AARCH64:
		return "arm64";
	case EM_ARM:
		return "arm";
	default:
		return NULL;
	}
}

/* The 64-bit machine whose processors run the code of @machine. */
static inline uint16_t op_64_bit_machine(uint16_t machine)
{
	return machine == EM_386 ? EM_X86_64 : machine == EM_ARM ? EM_AARCH64 : machine;
}

/* A file that could not be read while recording has its processor's machine, whatever its width. */
static inline bool op_same_architecture(uint16_t a, uint16_t b)
{
	return op_64_bit_machine(a) == op_64_bit_machine(b);
}

/* The machine of an image that states none. Before format 1.4, every recording was made on x86. */
static inline uint16_t op_unstated_machine(unsigned int word_size)
{
	return word_size == 4 ? EM_386 : EM_X86_64;
}

#endif
