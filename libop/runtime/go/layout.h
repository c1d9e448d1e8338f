/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What Go's runtime shows of itself in the code that changes from a goroutine's stack to its thread's. */
#ifndef OP_RUNTIME_GO_LAYOUT_H
#define OP_RUNTIME_GO_LAYOUT_H

#include "libop/arch/thread_local.h"

struct op_go_layout {
	/* The link-time return addresses of the calls that these two make after the change. */
	uint64_t in_asmcgocall, in_systemstack;
	int32_t g_m, g_sched_sp, m_gsignal, m_curg; /* the offsets of those fields */
	int32_t frame_record; /* from g.sched.sp to the saved frame pointer */
	struct op_thread_local tls_g; /* where the goroutine is while C code runs */
	bool has_tls_g;
};

/* The most bytes of a function that are looked at. */
#define OP_GO_CODE_MAX 512

/* Adds what the function of this @name shows, if anything. An architecture's folder implements it. */
void op_go_layout_learn(struct op_go_layout *layout, const char *name, const uint8_t *code,
			size_t size, uint64_t address);

#endif
