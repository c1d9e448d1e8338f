// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/readers.h"

#define LANGUAGES \
	&op_python_reader, &op_php_reader, &op_ruby_reader, &op_v8_reader, &op_hotspot_reader
#if OP_GO_CLEARS_FRAME_POINTER
#define GO (&op_go_reader)
#else
#define GO NULL
#endif

const struct op_runtime_reader *const op_runtime_readers[] = { LANGUAGES, GO, NULL };

const struct op_runtime_reader *const *op_runtime_readers_of(bool languages, bool go_stacks)
{
	static const struct op_runtime_reader *const without_go[] = { LANGUAGES, NULL };
	static const struct op_runtime_reader *const only_go[] = { GO, NULL };

	if (languages)
		return go_stacks ? op_runtime_readers : without_go;
	return go_stacks && *only_go ? only_go : NULL;
}
