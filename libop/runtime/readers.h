/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The runtimes that can be read. */
#ifndef OP_RUNTIME_READERS_H
#define OP_RUNTIME_READERS_H

#include "libop/runtime/reader.h"

/* Each is defined in its runtime's folder. */
extern const struct op_runtime_reader op_go_reader, op_hotspot_reader, op_php_reader,
	op_python_reader, op_ruby_reader, op_v8_reader;

/* It ends with NULL. */
extern const struct op_runtime_reader *const op_runtime_readers[];
/* Such a list of those that are asked for, or NULL if there are none. */
const struct op_runtime_reader *const *op_runtime_readers_of(bool languages, bool go_stacks);

#endif
