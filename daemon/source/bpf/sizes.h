/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Chooses the sizes of the BPF source's rings and stack copies. */
#ifndef OP_DAEMON_SOURCE_BPF_SIZES_H
#define OP_DAEMON_SOURCE_BPF_SIZES_H

#include "daemon/source/bpf/shared.h"
#include "daemon/source/source.h"

/* Fills in the ring sizes, the watermarks and the stack size. */
void op_bpf_choose_sizes(struct op_bpf_constants *constants, const struct op_source_config *config,
			 uint32_t n_cpus);
/* Halves the largest ring. Returns false if it would then hold too few of the largest entries. */
bool op_bpf_shrink_rings(struct op_bpf_constants *constants);
/* Says so if the rings have ended up smaller than the user asked. */
void op_bpf_warn_of_small_rings(const struct op_bpf_constants *constants,
				const struct op_source_config *config);

/* The bytes of one CPU's ring, with its head and its slack. */
uint32_t op_bpf_ring_stride(const struct op_bpf_constants *constants, enum op_bpf_ring_kind kind);

#endif
