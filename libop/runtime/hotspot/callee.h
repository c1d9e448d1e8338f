/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Follows a call in bytecodes, by what the interpreter has resolved. */
#ifndef OP_RUNTIME_HOTSPOT_CALLEE_H
#define OP_RUNTIME_HOTSPOT_CALLEE_H

#include "libop/runtime/hotspot/vm.h"

/* Returns the only method that the bytecode at @code can call, or 0. @pool is its own method's. */
uint64_t op_jvm_callee(const struct op_jvm *vm, uint64_t pool, const uint8_t *code);

#endif
