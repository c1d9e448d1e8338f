/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What BPF programs know of the machine that they are built for. Each header has the same names. */
#ifndef OP_BPF_ARCH_NATIVE_BPF_H
#define OP_BPF_ARCH_NATIVE_BPF_H

#ifdef __TARGET_ARCH_arm64
#include "libop/bpf/arch/arm64.bpf.h"
#else
#include "libop/bpf/arch/x86.bpf.h"
#endif

#endif
