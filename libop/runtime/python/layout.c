// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/python/layout.h"

#include "libop/runtime/python/tables.h"

enum {
	OFFSET_MAX = 1 << 20,
	RELEASE_CANDIDATE = 0xc, /* from this level on, a version keeps its layouts */
};

#define CURE "use CPython 3.9 to 3.14, or a later oprof"

/* Returns PY_VERSION_HEX, or 0 before 3.9. Before 3.11 only the functions that exist tell it. */
static uint64_t version_of(struct op_exports *file)
{
	uint64_t address = op_exports_address(file, "Py_Version"), version = 0;

	if (address)
		return op_exports_read(file, address, &version, sizeof(version)) ? version : 0;
	if (op_exports_address(file, "PyAIter_Check"))
		return 0x030a00f0;
	return op_exports_address(file, "PyFrame_GetCode") ? 0x030900f0 : 0;
}

/* _PyRuntime starts with _Py_DebugOffsets, which the compiler has filled in. */
static bool read_published(struct op_exports *file, struct op_python_layout *layout)
{
	uint32_t offsets[sizeof(layout->at) / sizeof(uint32_t)];
	struct {
		char cookie[8];
		uint64_t version, is_free_threaded;
	} head;

	if (!op_exports_read(file, layout->runtime, &head, sizeof(head)) ||
	    memcmp(head.cookie, "xdebugpy", sizeof(head.cookie)) != 0)
		return false;
	layout->is_free_threaded = head.is_free_threaded;
	memcpy(offsets, &layout->at, sizeof(offsets));
	for (size_t i = 0; i < OP_ARRAY_SIZE(offsets); i++) {
		uint64_t value = offsets[i];

		if (value & OP_PUBLISHED &&
		    !op_exports_read(file, layout->runtime + (value & ~OP_PUBLISHED), &value,
				     sizeof(value)))
			return false;
		if (value > OFFSET_MAX)
			return false;
		offsets[i] = (uint32_t)value;
	}
	memcpy(&layout->at, offsets, sizeof(offsets));
	/* The flags are not published, but come just before the count of arguments, which is. */
	layout->at.code_flags -= sizeof(int32_t);
	return true;
}

struct op_error *op_python_layout_read(struct op_exports *file, struct op_python_layout *layout)
{
	uint64_t version = version_of(file);
	unsigned int major = version >> 24 & 0xff, minor = version >> 16 & 0xff;

	if (!version)
		return op_error_new(ENOTSUP, CURE, "it is older than 3.9");
	for (size_t i = 0; i < OP_ARRAY_SIZE(op_python_tables); i++) {
		if (major == 3 && op_python_tables[i].minor == minor) {
			layout->minor = minor;
			layout->at = op_python_tables[i].offsets;
		}
	}
	if (!layout->minor || (version >> 4 & 0xf) < RELEASE_CANDIDATE)
		return op_error_new(ENOTSUP, CURE, "version %u.%u%s is unknown", major, minor,
				    layout->minor ? " before its release" : "");
	/* Until 3.13 this option made every object larger. */
	if (minor < 13 && op_exports_address(file, "_Py_ForgetReference"))
		return op_error_new(ENOTSUP, "use a build without that option",
				    "it was built --with-trace-refs");
	layout->runtime = op_exports_address(file, "_PyRuntime");
	if (!layout->runtime ||
	    !op_native_function_at(file, op_exports_address(file, "_PyEval_EvalFrameDefault"),
				   &layout->loop) ||
	    (minor >= 13 && !read_published(file, layout)))
		return op_error_new(ENOTSUP, "use a stock build", "it does not export its state");
	return NULL;
}
