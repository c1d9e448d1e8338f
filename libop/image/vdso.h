/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The vDSO as an anonymous ELF file. Each function returns a descriptor, or -1. */
#ifndef OP_IMAGE_VDSO_H
#define OP_IMAGE_VDSO_H

#include <stdint.h>

/* The running kernel's vDSO for processes of this word size. */
int op_vdso_of_kernel(unsigned int word_size);
/* The vDSO that a thread has mapped. Reading it needs the permission to ptrace the thread. */
int op_vdso_of_thread(uint32_t tid, uint64_t start, uint64_t size);

#endif
