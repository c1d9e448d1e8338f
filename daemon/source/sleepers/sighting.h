/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the BPF iterator writes for each wanted thread that is off its CPU. */
#ifndef OP_DAEMON_SOURCE_SLEEPERS_SIGHTING_H
#define OP_DAEMON_SOURCE_SLEEPERS_SIGHTING_H

#include "module/uapi.h"

#define OP_WANTED_WORDS ((4 << 20) / 64) /* a bit for every possible thread ID */
#define OP_SIGHTING_CHAIN_MAX 127

struct op_sighting {
	__u64 switches; /* how often it has left a CPU */
	__u64 cgroup;
	__u32 tgid, tid, cpu;
	__u16 n_kernel;
	__u8 runnable;
	__u8 word_size; /* 0 if it has no user registers */
	__u64 regs[OP_ENTRY_N_REGS];
	__u64 kernel_chain[OP_SIGHTING_CHAIN_MAX]; /* return addresses */
};

#endif
