// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/hotspot/layout.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
	ROWS_MAX = 4096,
	RODATA_MAX = 16 << 20,
	WORD_MAX = 48, /* longer than any name below */
};

struct wanted_row {
	const char *type, *field; /* the field is empty for the size of a type */
	uint16_t member;
	uint8_t since, until; /* the versions that have it; 0 for no limit */
};

#define IN(member) offsetof(struct op_jvm_layout, member)

static const struct wanted_row wanted[] = {
	{ "CodeCache", "_heaps", IN(address_of.heaps), 0, 0 },
	{ "AbstractInterpreter", "_code", IN(address_of.interpreter), 0, 0 },
	{ "StubRoutines", "_call_stub_return_address", IN(address_of.call_return), 0, 0 },
	{ "PerfMemory", "_prologue", IN(address_of.counters), 0, 0 },
	{ "MetaspaceObj", "_shared_metaspace_base", IN(address_of.shared_start), 0, 0 },
	{ "MetaspaceObj", "_shared_metaspace_top", IN(address_of.shared_end), 0, 0 },
	{ "HeapBlock", "", IN(size_of.block), 0, 0 },
	{ "ConstMethod", "", IN(size_of.const_method), 0, 0 },
	{ "ConstantPool", "", IN(size_of.pool), 0, 0 },
	{ "PcDesc", "", IN(size_of.pc_desc), 0, 0 },
	{ "GrowableArrayBase", "_len", IN(array.length), 0, 0 },
	{ "GrowableArray<int>", "_data", IN(array.data), 0, 0 },
	{ "VirtualSpace", "_low_boundary", IN(space.low), 0, 0 },
	{ "VirtualSpace", "_high_boundary", IN(space.high), 0, 0 },
	{ "CodeHeap", "_memory", IN(heap.memory), 0, 0 },
	{ "CodeHeap", "_segmap", IN(heap.map), 0, 0 },
	{ "CodeHeap", "_log2_segment_size", IN(heap.shift), 0, 0 },
	{ "HeapBlock::Header", "_used", IN(heap.is_used), 0, 0 },
	{ "StubQueue", "_stub_buffer", IN(queue.start), 0, 0 },
	{ "StubQueue", "_buffer_limit", IN(queue.size), 0, 0 },
	{ "CodeBlob", "_name", IN(blob.name), 0, 0 },
	{ "CodeBlob", "_size", IN(blob.size), 0, 0 },
	{ "CodeBlob", "_frame_size", IN(blob.frame_words), 0, 0 },
	{ "CodeBlob", "_frame_complete_offset", IN(blob.frame_complete), 0, 0 },
	{ "CodeBlob", "_oop_maps", IN(blob.oop_maps), 0, 0 },
	{ "CodeBlob", "_code_begin", IN(blob.code), 0, 21 },
	{ "CodeBlob", "_code_end", IN(blob.code_end), 0, 21 },
	{ "CodeBlob", "_code_offset", IN(blob.code), 25, 0 },
	{ "CodeBlob", "_data_offset", IN(blob.code_end), 25, 0 },
	{ "CodeBlob", "_relocation_size", IN(blob.relocation_size), 25, 0 },
	{ "CodeBlob", "_mutable_data", IN(blob.mutable_data), 25, 0 },
	{ "CompiledMethod", "_method", IN(nmethod.method), 0, 21 },
	{ "CompiledMethod", "_scopes_data_begin", IN(nmethod.scopes), 0, 21 },
	{ "CompiledMethod", "_deopt_handler_begin", IN(nmethod.deopt), 0, 21 },
	{ "CompiledMethod", "_deopt_mh_handler_begin", IN(nmethod.deopt_mh), 0, 21 },
	{ "nmethod", "_compile_id", IN(nmethod.id), 0, 0 },
	{ "nmethod", "_orig_pc_offset", IN(nmethod.original_pc), 0, 0 },
	{ "nmethod", "_stub_offset", IN(nmethod.stubs), 0, 0 },
	{ "nmethod", "_exception_offset", IN(nmethod.handlers), 0, 0 },
	{ "nmethod", "_scopes_pcs_offset", IN(nmethod.pcs), 0, 0 },
	{ "nmethod", "_dependencies_offset", IN(nmethod.pcs_end), 0, 21 },
	{ "nmethod", "_metadata_offset", IN(nmethod.metadata), 0, 21 },
	{ "nmethod", "_method", IN(nmethod.method), 25, 0 },
	{ "nmethod", "_scopes_data_offset", IN(nmethod.scopes), 25, 0 },
	{ "nmethod", "_deopt_handler_offset", IN(nmethod.deopt), 25, 0 },
	{ "nmethod", "_deopt_mh_handler_offset", IN(nmethod.deopt_mh), 25, 0 },
	{ "nmethod", "_immutable_data", IN(nmethod.immutable_data), 25, 0 },
	{ "PcDesc", "_pc_offset", IN(pc_desc.pc), 0, 0 },
	{ "PcDesc", "_scope_decode_offset", IN(pc_desc.scope), 0, 0 },
	{ "Method", "_constMethod", IN(method.body), 0, 0 },
	{ "ConstMethod", "_constants", IN(method.pool), 0, 0 },
	{ "ConstMethod", "_flags", IN(method.flags), 0, 17 },
	{ "ConstMethod", "_flags._flags", IN(method.flags), 21, 0 },
	{ "ConstMethod", "_code_size", IN(method.code_size), 0, 0 },
	{ "ConstMethod", "_name_index", IN(method.name), 0, 0 },
	{ "ConstantPool", "_pool_holder", IN(pool.holder), 0, 0 },
	{ "ConstantPool", "_length", IN(pool.length), 0, 0 },
	{ "ConstantPool", "_source_file_name_index", IN(pool.source), 0, 0 },
	{ "ConstantPool", "_cache", IN(pool.cache), 0, 0 },
	{ "ConstantPoolCache", "", IN(size_of.cache), 0, 21 },
	{ "ConstantPoolCacheEntry", "", IN(size_of.call), 0, 21 },
	{ "ConstantPoolCacheEntry", "_f1", IN(call.direct), 0, 21 },
	{ "ConstantPoolCacheEntry", "_f2", IN(call.final), 0, 21 },
	{ "ConstantPoolCache", "_resolved_method_entries", IN(call.entries), 25, 0 },
	{ "Array<ResolvedMethodEntry>", "_data[0]", IN(call.first), 25, 0 },
	{ "ResolvedMethodEntry", "", IN(size_of.call), 25, 0 },
	{ "ConstantPoolCacheEntry", "_indices", IN(call.constant), 0, 21 },
	{ "ResolvedMethodEntry", "_cpool_index", IN(call.constant), 25, 0 },
	{ "ConstantPool", "_resolved_klasses", IN(pool.classes), 0, 0 },
	{ "Array<Klass*>", "_data[0]", IN(pool.first_class), 0, 0 },
	{ "InstanceKlass", "", IN(size_of.klass), 0, 0 },
	{ "Klass", "_subklass", IN(subclass), 0, 0 },
	{ "Klass", "_vtable_len", IN(vtable_length), 0, 0 },
	{ "Klass", "_name", IN(class_name), 0, 0 },
	{ "Symbol", "_length", IN(symbol.length), 0, 0 },
	{ "Symbol", "_body", IN(symbol.text), 0, 0 },
	{ "PerfDataPrologue", "entry_offset", IN(counter.first), 0, 0 },
	{ "PerfDataPrologue", "num_entries", IN(counter.count), 0, 0 },
	{ "PerfDataEntry", "entry_length", IN(counter.size), 0, 0 },
	{ "PerfDataEntry", "name_offset", IN(counter.name), 0, 0 },
	{ "PerfDataEntry", "data_offset", IN(counter.value), 0, 0 },
};

/* The tables are filled in as the library is loaded, so the file has its version only as text. */
static uint32_t version_of(const struct op_elf *elf)
{
	static const char before[] = " JRE (";
	const struct op_elf_section *rodata = op_elf_section(elf, ".rodata");
	op_auto_free char *text = rodata ? op_elf_load(elf, rodata->span, RODATA_MAX) : NULL;
	const char *found = text ? memmem(text, rodata->span.size, before, strlen(before)) : NULL;

	if (!found)
		return 0;
	found += strlen(before);
	return (uint32_t)strtoul(strncmp(found, "1.", 2) ? found : found + 2, NULL, 10);
}

static bool find_columns(struct op_exports *file, const char *const *names, uint64_t *columns)
{
	for (size_t i = 0; i < OP_JVM_COLUMNS && names[i]; i++)
		if (!(columns[i] = op_exports_address(file, names[i])))
			return false;
	return true;
}

struct op_error *op_jvm_open(struct op_exports *file, void *out)
{
	static const char *const fields[OP_JVM_COLUMNS] = {
		"gHotSpotVMStructs",
		"gHotSpotVMStructEntryArrayStride",
		"gHotSpotVMStructEntryTypeNameOffset",
		"gHotSpotVMStructEntryOffsetOffset",
		"gHotSpotVMStructEntryFieldNameOffset",
		"gHotSpotVMStructEntryAddressOffset",
	};
	static const char *const types[OP_JVM_COLUMNS] = {
		"gHotSpotVMTypes",
		"gHotSpotVMTypeEntryArrayStride",
		"gHotSpotVMTypeEntryTypeNameOffset",
		"gHotSpotVMTypeEntrySizeOffset",
	};
	static const char cure[] = "use Java 17, 21 or 25; or run java with "
				   "-XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions "
				   "-XX:+DumpPerfMapAtExit";
	struct op_jvm_file *jvm = out;

	jvm->version = version_of(file->elf);
	if (!jvm->version || !find_columns(file, fields, jvm->fields) ||
	    !find_columns(file, types, jvm->types))
		return op_error_new(ENOTSUP, cure, "its version and layout are not stated in it");
	if (jvm->version != 17 && jvm->version != 21 && jvm->version != 25)
		return op_error_new(ENOTSUP, cure, "Java %u is not supported", jvm->version);
	return NULL;
}

static bool is_in_version(const struct wanted_row *row, uint32_t version)
{
	return version >= row->since && (!row->until || version <= row->until);
}

static bool read_word(struct op_remote *memory, uint64_t pointer, char word[WORD_MAX])
{
	return op_remote_string(memory, op_remote_u64(memory, pointer), word, WORD_MAX);
}

static void read_table(struct op_runtime *runtime, const uint64_t *columns, bool *found,
		       struct op_jvm_layout *out)
{
	const struct op_jvm_file *file = runtime->layout;
	struct op_remote *memory = runtime->memory;
	bool has_fields = columns[OP_JVM_FIELD_NAME];
	uint64_t at[OP_JVM_COLUMNS];

	for (size_t i = 0; i < OP_JVM_COLUMNS; i++)
		at[i] = columns[i] ? op_remote_u64(memory, runtime->bias + columns[i]) : 0;
	for (size_t n = 0; at[OP_JVM_STRIDE] && n < ROWS_MAX; n++) {
		uint64_t row = at[OP_JVM_ROWS] + n * at[OP_JVM_STRIDE];
		char type[WORD_MAX], field[WORD_MAX] = "";

		if (!read_word(memory, row + at[OP_JVM_TYPE_NAME], type))
			return;
		for (size_t i = 0; i < OP_ARRAY_SIZE(wanted); i++) {
			const struct wanted_row *want = &wanted[i];

			if (strcmp(want->type, type) != 0 || !is_in_version(want, file->version))
				continue;
			if (has_fields && !*field &&
			    !read_word(memory, row + at[OP_JVM_FIELD_NAME], field))
				return;
			if (strcmp(want->field, field) != 0)
				continue;

			bool is_static = want->member < sizeof(out->address_of);

			found[i] = op_remote_read(
				memory, row + at[is_static ? OP_JVM_ADDRESS : OP_JVM_VALUE],
				(char *)out + want->member, sizeof(uint64_t));
		}
	}
}

bool op_jvm_read_layout(struct op_runtime *runtime, struct op_jvm_layout *out)
{
	const struct op_jvm_file *file = runtime->layout;
	bool found[OP_ARRAY_SIZE(wanted)] = { 0 };

	read_table(runtime, file->fields, found, out);
	read_table(runtime, file->types, found, out);
	for (size_t i = 0; i < OP_ARRAY_SIZE(wanted); i++)
		if (!found[i] && is_in_version(&wanted[i], file->version))
			return false;
	return out->address_of.heaps && out->address_of.interpreter && out->size_of.pc_desc;
}
