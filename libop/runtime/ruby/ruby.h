/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the files of Ruby's reader share. */
#ifndef OP_RUNTIME_RUBY_RUBY_H
#define OP_RUNTIME_RUBY_RUBY_H

#include "libop/base/ration.h"
#include "libop/runtime/code.h"
#include "libop/runtime/ruby/versions.h"
#include "libop/runtime/tls.h"

struct op_ruby_layout {
	const struct op_ruby_version *version;
	struct op_thread_local context; /* ruby_current_ec */
	struct op_native_function vm_exec, vm_exec_core;
	struct op_references symbol_data; /* one of these is in ruby_global_symbols */
	uint64_t vm,
		zjit_entry; /* ruby_current_vm_ptr and rb_zjit_entry, where they are exported */
};

#define OP_RUBY_ENTRY_RETURNS 31

struct op_ruby_state {
	struct op_tls_address context;
	uint64_t ids; /* the address of the array that has the name of each ID; or 0 so far */
	struct op_ration naming;
	uint64_t entry_returns
		[OP_RUBY_ENTRY_RETURNS]; /* a cache of where compiled code returns to */
};

/* The recipe puts out the address of the VM's stack, then this for each frame, and then a 0. */
struct op_ruby_frame {
	uint64_t pc, iseq;
	uint64_t flags; /* of its environment, plus OP_RUBY_IN_EVAL for each eval() around it */
	uint64_t method; /* the entry of the method that it is, or is a block of; or 0 */
	uint64_t check;
};

#define OP_RUBY_IN_EVAL (1ULL << 32)

/* Whether the check covers the iseq. Otherwise the method's definition vouches for it. */
static inline bool op_ruby_checks_code(const struct op_ruby_frame *frame)
{
	return frame->method ? frame->flags >= OP_RUBY_IN_EVAL : !(frame->flags & OP_RUBY_C_FRAME);
}

static inline bool op_ruby_frame_is(const struct op_ruby_frame *frame, uint32_t kind)
{
	return (frame->flags & OP_RUBY_KIND) == kind;
}

op_must_check struct op_error *op_ruby_open(struct op_exports *file, void *data);
void op_ruby_recipe(struct op_runtime *runtime, struct op_recipe *recipe);
/* Turns a frame of YJIT's into its caller, or returns false. */
bool op_ruby_step_yjit(struct op_runtime *runtime, struct op_step_over *over);
/* Computes the frame's check as the recipe does, from the objects as they are now. */
uint64_t op_ruby_check(struct op_runtime *runtime, const struct op_ruby_frame *frame);
/* Returns the number of the frame's function. */
uint32_t op_ruby_name(struct op_runtime *runtime, const struct op_ruby_frame *frame,
		      uint32_t *line);

#endif
