// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/ruby/ruby.h"

/* Here YJIT's entry sets up a frame pointer, by which the unwinder steps over its code. */
bool op_ruby_step_yjit(struct op_runtime *runtime, struct op_step_over *over)
{
	return false;
}
