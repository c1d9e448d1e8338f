// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/hotspot/blob.h"

#include <string.h>

#include "libop/base/hash.h"
#include "libop/runtime/hotspot/stream.h"

enum {
	BLOB_MAX = 64 << 20,
	FRAME_WORDS_MAX = 1 << 20,
	HOPS_MAX = 4096,
	FREE_SEGMENT = 0xff,
};

static uint64_t find_block(struct op_jvm *vm, uint64_t pc, uint64_t since)
{
	const struct op_jvm_heap *heap = op_jvm_heap_of(vm, pc);
	uint64_t segment = heap ? (pc - heap->code.start) >> heap->shift : 0;
	uint8_t back;

	for (unsigned int hops = 0; heap && hops < HOPS_MAX && vm->work-- > 0; hops++) {
		if (!op_remote_read_since(vm->memory, since, heap->map + segment, &back, 1) ||
		    back == FREE_SEGMENT || back > segment)
			break;
		if (!back)
			return heap->code.start + (segment << heap->shift);
		segment -= back;
	}
	return 0;
}

static enum op_jvm_blob_kind kind_of(const char *name)
{
	static const struct {
		const char *name;
		enum op_jvm_blob_kind kind;
	} kinds[] = {
		{ "nmethod", OP_JVM_COMPILED },
		{ "native nmethod", OP_JVM_WRAPPER },
		{ "I2C/C2I adapters", OP_JVM_ADAPTERS },
		{ "DeoptimizationBlob", OP_JVM_DEOPTIMIZER },
		{ "UncommonTrapBlob", OP_JVM_DEOPTIMIZER },
		{ "SafepointBlob", OP_JVM_SAFEPOINT },
	};

	for (size_t i = 0; i < OP_ARRAY_SIZE(kinds); i++)
		if (!strcmp(name, kinds[i].name))
			return kinds[i].kind;
	return OP_JVM_STUB;
}

static uint64_t pointer_in(const struct op_jvm *vm, const struct op_jvm_blob *blob, uint64_t field)
{
	return op_remote_u64(vm->memory, blob->address + field);
}

static uint32_t number_in(const struct op_jvm *vm, const struct op_jvm_blob *blob, uint64_t field)
{
	return op_remote_u32(vm->memory, blob->address + field);
}

/* Java 25 has offsets from the blob where earlier versions have pointers. */
static uint64_t address_in(const struct op_jvm *vm, const struct op_jvm_blob *blob, uint64_t field)
{
	return vm->version < 25 ? pointer_in(vm, blob, field) :
				  blob->address + number_in(vm, blob, field);
}

static void read_nmethod(const struct op_jvm *vm, struct op_jvm_blob *blob)
{
	const struct op_jvm_layout *at = &vm->at;
	uint64_t pcs_end;

	blob->method = pointer_in(vm, blob, at->nmethod.method);
	blob->id = number_in(vm, blob, at->nmethod.id);
	if (blob->kind == OP_JVM_WRAPPER)
		return;
	/* It has only 16 bits in Java 25, and a prologue is far shorter. */
	blob->body = blob->code.start +
		     op_remote_u16(vm->memory, blob->address + at->blob.frame_complete);
	blob->stubs = blob->address + number_in(vm, blob, at->nmethod.stubs);
	blob->handlers = blob->address + number_in(vm, blob, at->nmethod.handlers);
	blob->deopt = address_in(vm, blob, at->nmethod.deopt);
	blob->deopt_mh = address_in(vm, blob, at->nmethod.deopt_mh);
	blob->original_pc = number_in(vm, blob, at->nmethod.original_pc);
	if (vm->version < 25) {
		blob->pcs = blob->address + number_in(vm, blob, at->nmethod.pcs);
		blob->scopes = pointer_in(vm, blob, at->nmethod.scopes);
		blob->metadata = blob->address + number_in(vm, blob, at->nmethod.metadata);
		pcs_end = blob->address + number_in(vm, blob, at->nmethod.pcs_end);
	} else {
		uint64_t data = pointer_in(vm, blob, at->nmethod.immutable_data);

		blob->pcs = data + number_in(vm, blob, at->nmethod.pcs);
		blob->scopes = pcs_end = data + number_in(vm, blob, at->nmethod.scopes);
		blob->metadata = pointer_in(vm, blob, at->blob.mutable_data) +
				 number_in(vm, blob, at->blob.relocation_size);
	}
	if (pcs_end - blob->pcs < BLOB_MAX)
		blob->n_pcs = (uint32_t)((pcs_end - blob->pcs) / at->size_of.pc_desc);
}

static bool read_blob(struct op_jvm *vm, uint64_t pc, struct op_jvm_blob *out)
{
	const struct op_jvm_layout *at = &vm->at;
	uint64_t block = find_block(vm, pc, OP_JVM_FRESH);

	*out = (struct op_jvm_blob){ .address = block + at->size_of.block, .since = OP_JVM_FRESH };
	if (!block || !op_remote_u8(vm->memory, block + at->heap.is_used) ||
	    !op_remote_string(vm->memory, pointer_in(vm, out, at->blob.name), out->name,
			      sizeof(out->name)))
		return false;

	uint32_t words = number_in(vm, out, at->blob.frame_words);

	out->kind = kind_of(out->name);
	out->identity = op_jvm_blob_identity(vm, out->address, op_jvm_is_nmethod(out->kind));
	out->code.start = address_in(vm, out, at->blob.code);
	out->code.end = address_in(vm, out, at->blob.code_end);
	out->frame_size = words < FRAME_WORDS_MAX ? words * sizeof(uint64_t) : 0;
	if (op_jvm_is_nmethod(out->kind))
		read_nmethod(vm, out);
	else /* The collector walks over the frames that have a map. */
		out->is_whole_at_calls = out->frame_size && pointer_in(vm, out, at->blob.oop_maps);
	return out->identity && op_jvm_within(out->code, pc) && out->code.start > out->address &&
	       out->code.end - out->address <= BLOB_MAX;
}

static struct op_jvm_blob *memo_at(const struct op_jvm *vm, uint64_t address)
{
	return op_memo_find(vm->runtime, op_jvm_key(address, OP_JVM_MEMO_BLOB), 0);
}

static void note_nmethod(struct op_jvm *vm, struct op_jvm_blob *blob)
{
	struct op_jvm_blob *memo = memo_at(vm, blob->address);

	if (memo && memo->identity == blob->identity) {
		memo->seen_at = vm->time;
		*blob = *memo;
		return;
	}
	if (memo && vm->time < memo->seen_at + OP_NS_PER_S)
		vm->reused_at = vm->time;
	blob->seen_at = vm->time;
	blob->read_at = op_jvm_end_read(vm);
	blob->since = op_jvm_is_churning(vm) ? blob->read_at : vm->time;
	if (blob->id > vm->newest_id) {
		vm->newest_id = blob->id;
		vm->newest_at = blob->read_at;
	}
	memo = memo  ?:
		       op_memo_add(vm->runtime, op_jvm_key(blob->address, OP_JVM_MEMO_BLOB), 0,
				   sizeof(*memo));
	if (memo)
		*memo = *blob;
}

bool op_jvm_find_blob(struct op_jvm *vm, uint64_t pc, struct op_jvm_blob *out)
{
	/* An old copy of the map mostly leads to the right blob, which its header then confirms. */
	const struct op_jvm_blob *known = memo_at(vm, find_block(vm, pc, 0) + vm->at.size_of.block);

	if (known && op_jvm_within(known->code, pc) &&
	    known->identity == op_jvm_blob_identity(vm, known->address, true))
		*out = *known;
	else if (!read_blob(vm, pc, out))
		return false;
	if (op_jvm_is_nmethod(out->kind))
		note_nmethod(vm, out);
	return true;
}

uint64_t op_jvm_blob_identity(const struct op_jvm *vm, uint64_t address, bool is_nmethod)
{
	const struct op_jvm_layout *at = &vm->at;
	struct op_remote *memory = vm->memory;

	if (!op_remote_u8(memory, address - at->size_of.block + at->heap.is_used))
		return 0;

	uint64_t hash = op_hash_mix(op_remote_u64(memory, address + at->blob.name),
				    op_remote_u32(memory, address + at->blob.size));

	/* Each compilation has a number of its own. */
	if (is_nmethod)
		hash = op_hash_mix(hash, op_remote_u32(memory, address + at->nmethod.id));
	return hash ?: 1;
}

static uint64_t pc_of(const struct op_jvm *vm, const struct op_jvm_blob *blob, uint32_t i)
{
	uint64_t desc = blob->pcs + i * vm->at.size_of.pc_desc;

	/* The first is a sentinel at -1. */
	return blob->code.start +
	       (int32_t)op_jvm_fixed(vm, blob->since, desc + vm->at.pc_desc.pc, sizeof(int32_t));
}

uint32_t op_jvm_scope_at(const struct op_jvm *vm, struct op_jvm_blob *blob, uint64_t pc)
{
	uint32_t low = 0, high = blob->n_pcs;

	if (op_jvm_within(blob->gap, pc))
		return 0;
	blob->gap = (struct op_jvm_range){ .end = UINT64_MAX };
	while (low < high) {
		uint32_t middle = low + (high - low) / 2;
		uint64_t found = pc_of(vm, blob, middle);

		if (found < pc) {
			blob->gap.start = found + 1;
			low = middle + 1;
		} else {
			blob->gap.end = found;
			high = middle;
		}
	}
	if (blob->gap.end != pc)
		return 0;
	return (uint32_t)op_jvm_fixed(
		vm, blob->since, blob->pcs + low * vm->at.size_of.pc_desc + vm->at.pc_desc.scope,
		sizeof(uint32_t));
}

bool op_jvm_read_scope(const struct op_jvm *vm, const struct op_jvm_blob *blob, uint32_t scope,
		       struct op_jvm_scope *out)
{
	struct op_jvm_stream stream = { .vm = vm,
					.at = blob->scopes + scope,
					.since = blob->since };

	out->caller = op_jvm_unsigned(&stream);

	uint32_t index = op_jvm_unsigned(&stream), bci = op_jvm_unsigned(&stream);

	/* It is stored plus one, since -1 stands for the method's entry. */
	out->bci = bci - !!bci;
	out->method = op_jvm_fixed(vm, blob->since, blob->metadata + (index - 1) * sizeof(uint64_t),
				   sizeof(uint64_t));
	return !stream.failed && index && out->method && out->caller < scope;
}
