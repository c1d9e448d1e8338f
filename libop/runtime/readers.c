// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/readers.h"

const struct op_runtime_reader *const op_runtime_readers[] = {
	&op_python_reader, &op_php_reader, &op_ruby_reader, &op_v8_reader, &op_hotspot_reader, NULL,
};
