// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/v8/layout.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "libop/base/cleanup.h"
#include "libop/elf/eh_frame.h"

enum {
	BUILTINS_MIN = 512 << 10,
	BUILTINS_MAX = 8 << 20,
	TEXT_MAX = 512 << 20,
	SYMBOLS_MAX = 1 << 20,
};

static const char operands_12[] = "53332134332100331111111111111111111101111121";
static const char operands_13[] = "643321343331003311101111111111111111101111121";

/* No installed header has these. The tests of each version compare the results with V8's own. */
static const struct op_v8_version versions[] = {
	/* In the order of struct op_v8_version. */
	{ 10, 2, 16, 24, 0, 0, 32, 0, 32, 48, 2, 0, false, NULL }, /* node 18 */
	{ 11, 3, 16, 24, 40, 56, 32, 0, 24, 44, 2, 0, false, NULL }, /* node 20 */
	{ 11, 8, 8, 16, 32, 44, 32, 0, 24, 44, 2, 0, false, NULL }, /* node 21 */
	{ 12, 4, 8, 16, 0, 0, 24, 0, 24, 44, 2, 0, false, NULL }, /* node 22 */
	{ 12, 9, 8, 16, 0, 0, 24, 32, 24, 48, 2, 0, false, operands_12 }, /* node 23 */
	{ 13, 6, 8, 16, 0, 0, 24, 32, 32, 56, 2, 4, false, operands_13 }, /* node 24 */
	{ 14, 1, 8, 16, 0, 0, 24, 32, 32, 56, 2, 4, true, operands_13 }, /* node 25 */
	{ 14, 6, 8, 16, 0, 0, 24, 32, 32, 56, 3, 4, true, operands_13 }, /* node 26 */
};

struct constant {
	size_t field;
	const char *name; /* after "v8dbg_" */
	bool is_needed;
};

#define NEEDED(field, name) { offsetof(struct op_v8_layout, field), name, true }
#define OPTIONAL(field, name) { offsetof(struct op_v8_layout, field), name, false }

/* A field that has had several names is listed with each, and is needed after the last. */
static const struct constant constants[] = {
	NEEDED(type.bytecode, "type_BytecodeArray__BYTECODE_ARRAY_TYPE"),
	NEEDED(type.code, "type_Code__CODE_TYPE"),
	OPTIONAL(type.stream, "type_InstructionStream__INSTRUCTION_STREAM_TYPE"),
	NEEDED(type.debug_info, "type_DebugInfo__DEBUG_INFO_TYPE"),
	NEEDED(type.interpreter_data, "type_InterpreterData__INTERPRETER_DATA_TYPE"),
	NEEDED(type.scope_info, "type_ScopeInfo__SCOPE_INFO_TYPE"),
	NEEDED(type.script, "type_Script__SCRIPT_TYPE"),
	NEEDED(type.shared, "type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE"),
	OPTIONAL(type.shared_wrapper,
		 "type_SharedFunctionInfoWrapper__SHARED_FUNCTION_INFO_WRAPPER_TYPE"),
	NEEDED(type.feedback_vector, "type_FeedbackVector__FEEDBACK_VECTOR_TYPE"),
	NEEDED(type.fixed_array, "type_FixedArray__FIXED_ARRAY_TYPE"),
	NEEDED(type.regexp, "type_JSRegExp__JS_REG_EXP_TYPE"),
	OPTIONAL(type.regexp_data, "type_IrRegExpData__IR_REG_EXP_DATA_TYPE"),
	OPTIONAL(type.wasm_instance, "type_WasmInstanceObject__WASM_INSTANCE_OBJECT_TYPE"),
	OPTIONAL(type.wasm_module, "type_WasmModuleObject__WASM_MODULE_OBJECT_TYPE"),
	OPTIONAL(frame_type.wasm, "frametype_WasmFrame"),
	OPTIONAL(frame_type.wasm_to_js, "frametype_WasmToJsFrame"),
	NEEDED(baseline_kind, "CodeKindBaseline"),
	OPTIONAL(instructions, "class_Code__instruction_start__uintptr_t"),
	NEEDED(instructions, "class_InstructionStream__instruction_start__uintptr_t"),
	OPTIONAL(code_start, "class_Code__instruction_start__Address"),
	OPTIONAL(code_flags, "class_Code__flags__uint32_t"),
	OPTIONAL(code_size, "class_Code__instruction_size__int"),
	NEEDED(bytecode_data, "class_BytecodeArray__data__uintptr_t"),
	NEEDED(closure_shared, "class_JSFunction__shared__SharedFunctionInfo"),
	OPTIONAL(shared_name, "class_SharedFunctionInfo__name_or_scope_info__Object"),
	OPTIONAL(shared_name, "class_SharedFunctionInfo__name_or_scope_info__Tagged_Object_"),
	NEEDED(shared_name,
	       "class_SharedFunctionInfo__name_or_scope_info__Tagged_NameOrScopeInfoT_"),
	OPTIONAL(shared_script, "class_SharedFunctionInfo__script_or_debug_info__HeapObject"),
	NEEDED(shared_script, "class_SharedFunctionInfo__script__Tagged_HeapObject_"),
	NEEDED(shared_flags, "class_SharedFunctionInfo__flags__int"),
	NEEDED(scope_locals, "scopeinfo_idx_first_vars"),
	NEEDED(regexp_source, "class_JSRegExp__source__Object"),
	OPTIONAL(regexp_data_source, "class_RegExpData__source__Tagged_String_"),
	OPTIONAL(deopt.literals, "DeoptimizationDataLiteralArrayIndex"),
	OPTIONAL(deopt.shared, "DeoptimizationDataSharedFunctionInfoIndex"),
	OPTIONAL(deopt.shared, "DeoptimizationDataWrappedSharedFunctionInfoIndex"),
	OPTIONAL(deopt.shared, "DeoptimizationDataSharedFunctionInfoWrapperIndex"),
	OPTIONAL(deopt.inlinings, "DeoptimizationDataInliningPositionsIndex"),
};

/* Returns -1 if the file lacks it. */
static int32_t exported_int(struct op_exports *file, const char *name)
{
	uint64_t address = op_exports_address(file, name);
	int32_t value;

	return address && op_exports_read(file, address, &value, sizeof(value)) ? value : -1;
}

static op_must_check struct op_error *find_version(struct op_exports *file,
						   struct op_v8_layout *layout)
{
	int32_t major = exported_int(file, "_ZN2v88internal7Version6major_E");
	int32_t minor = exported_int(file, "_ZN2v88internal7Version6minor_E");

	if (exported_int(file, "v8dbg_TaggedSize") != OP_V8_WORD)
		return op_error_new(ENOTSUP, NULL, "this V8 compresses its pointers");
	if (major < 0)
		return op_error_new(ENOTSUP, NULL, "this V8 does not give its version");
	for (size_t i = 0; i < OP_ARRAY_SIZE(versions); i++) {
		if (versions[i].major == major && versions[i].minor == minor) {
			layout->version = versions[i];
			return NULL;
		}
	}
	return op_error_new(ENOTSUP, NULL, "V8 %d.%d is not a known version", major, minor);
}

static int32_t *field_of(struct op_v8_layout *layout, const struct constant *constant)
{
	return (int32_t *)((char *)layout + constant->field);
}

static void set_if_missing(int32_t *field, int32_t value)
{
	if (*field < 0)
		*field = value;
}

static op_must_check struct op_error *read_constants(struct op_exports *file,
						     struct op_v8_layout *layout)
{
	const struct constant *end = constants + OP_ARRAY_SIZE(constants);
	char name[128];

	for (const struct constant *c = constants; c < end; c++)
		*field_of(layout, c) = -1;
	for (const struct constant *c = constants; c < end; c++) {
		snprintf(name, sizeof(name), "v8dbg_%s", c->name);
		set_if_missing(field_of(layout, c), exported_int(file, name));
		if (*field_of(layout, c) > UINT16_MAX || (c->is_needed && *field_of(layout, c) < 0))
			return op_error_new(ENOTSUP, NULL, "this V8 has no usable %s", name);
	}
	/* V8 11 leaves out the first three, and V8 10 the others. */
	set_if_missing(&layout->code_start, layout->version.code_start);
	set_if_missing(&layout->code_flags, layout->code_start + OP_V8_WORD);
	set_if_missing(&layout->code_size, layout->version.code_size);
	set_if_missing(&layout->deopt.literals, 2);
	set_if_missing(&layout->deopt.shared, 6);
	set_if_missing(&layout->deopt.inlinings, 7);
	return NULL;
}

static bool find_interpreter(struct op_exports *file, struct op_v8_layout *layout)
{
	op_auto_free uint8_t *code = op_elf_load(file->elf, layout->builtins, BUILTINS_MAX);

	if (!code || !op_v8_find_interpreter(code, layout->builtins.size, &layout->interpreter))
		return false;
	layout->interpreter.offset += layout->builtins.offset;
	return true;
}

/* No exported symbol marks the builtins. They are the large stretch of code without an FDE. */
static bool find_builtins(struct op_exports *file, struct op_v8_layout *layout)
{
	const struct op_elf_section *text = op_elf_section(file->elf, ".text");
	struct op_fdes *fdes = op_fdes_open(file->elf, op_fd_reader(file->elf->fd));
	uint64_t size = text ? op_min(text->span.size, (uint64_t)TEXT_MAX) : 0, start, end;
	bool found = false;

	for (uint64_t at = 0; at < size && !found; at += BUILTINS_MIN) {
		if (op_fdes_bounds(fdes, text->vaddr + at, &start, &end))
			continue;
		start = op_max(start, text->vaddr) - text->vaddr;
		end = op_min(end - text->vaddr, size);
		layout->builtins = (struct op_span){ .offset = text->span.offset + start,
						     .size = end - start };
		found = end - start >= BUILTINS_MIN && find_interpreter(file, layout);
		at = op_max(at, end);
	}
	op_fdes_close(fdes);
	return found;
}

/* Newer versions no longer export the table, but an unstripped file still has its symbol. */
static bool find_bytecode_sizes(struct op_exports *file, Elf64_Sym *out)
{
	static const char name[] = "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE";
	char candidate[sizeof(name)];
	struct op_symtab table;

	if (op_exports_find(file, name, out))
		return true;
	op_symtab_init(&table, file->elf, SHT_SYMTAB);
	for (uint64_t i = 0; i < SYMBOLS_MAX && op_symtab_get(&table, i, out); i++)
		if (ELF64_ST_TYPE(out->st_info) == STT_OBJECT && out->st_size % 3 == 0 &&
		    out->st_size / 3 > OP_V8_BYTECODES_MAX * 3 / 4 &&
		    out->st_size / 3 <= OP_V8_BYTECODES_MAX &&
		    op_read_at(file->elf->fd, table.names.offset + out->st_name, candidate,
			       sizeof(candidate)) &&
		    !memcmp(candidate, name, sizeof(name)))
			return true;
	return false;
}

static void read_bytecode_sizes(struct op_exports *file, struct op_v8_layout *layout)
{
	Elf64_Sym table;

	if (!find_bytecode_sizes(file, &table) || table.st_size / 3 > OP_V8_BYTECODES_MAX)
		return;
	for (size_t width = 0, n = table.st_size / 3; width < 3; width++)
		op_exports_read(file, table.st_value + width * n, layout->bytecode_sizes[width], n);
}

struct op_error *op_v8_open(struct op_exports *file, void *out)
{
	struct op_v8_layout *layout = out;

	OP_TRY(find_version(file, layout));
	OP_TRY(read_constants(file, layout));
	if (!find_builtins(file, layout))
		return op_error_new(ENOTSUP, NULL, "the builtins of this V8 cannot be found");
	read_bytecode_sizes(file, layout);
	layout->is_stripped = !op_elf_section_of_type(file->elf, SHT_SYMTAB);
	return NULL;
}
