/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A site is all that is needed of one address in the JVM's code: how to leave its frame, and the
 * methods that run there. It is a memo, which is checked against its blob.
 *
 * Limits: 128 methods are inlined in each other.
 */
#ifndef OP_RUNTIME_HOTSPOT_SITE_H
#define OP_RUNTIME_HOTSPOT_SITE_H

#include "libop/runtime/hotspot/rule.h"

struct op_jvm_frame {
	uint32_t function, line;
};

struct op_jvm_site {
	uint64_t blob, identity;
	uint64_t read_at; /* when the blob was first read */
	uint64_t named_at; /* its names may be wrong for samples before this time */
	uint64_t seen_at; /* the time of the last sample for which it was checked */
	uint32_t id; /* of its compilation */
	uint8_t kind; /* enum op_jvm_blob_kind */
	bool has_rule;
	bool is_return; /* a call may return here */
	bool is_stale; /* its frame is to be deoptimized, and has its address at @original_pc */
	bool mounts; /* as in struct op_jvm_method */
	bool is_barrier; /* a virtual thread's older frames are on the heap */
	uint32_t original_pc;
	struct op_jvm_rule rule;
	struct op_jvm_activation activation;
	uint32_t n_frames;
	const struct op_jvm_frame *frames; /* innermost first; a stub has one, which is its name */
};

/* Returns the site of @frame, or NULL. It lasts as long as the stack in hand. */
const struct op_jvm_site *op_jvm_site(struct op_jvm *vm, const struct op_frame_regs *frame);
/* Whether its code was surely there when the stack in hand was copied. */
bool op_jvm_site_is_sure(const struct op_jvm *vm, const struct op_jvm_site *site);

#endif
