// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/probe/exits.h"

#include <stddef.h>

#include "libop/arch/kernel.h"
#include "libop/base/text.h"
#include "libop/probe/symbols.h"

enum {
	/* A probed exit slows all callers of its function, so a search takes at most this many. */
	NODES_MAX = 64,
	UNSIZED_BYTES = 64 /* how much to decode of a function whose size is unknown */
};

/* A function or a PLT entry in the graph of tail calls. The key is @file and @address. */
struct node {
	struct op_probe_file *file;
	uint64_t address;
	op_code_places returns, tail_calls;
	uint32_t search; /* the number of the last search that visited it */
};

void op_exit_finder_init(struct op_exit_finder *finder, struct op_loader *loader)
{
	*finder = (struct op_exit_finder){
		.loader = loader,
		.nodes = OP_TABLE_INIT(struct node, offsetof(struct node, returns)),
	};
}

void op_exit_finder_deinit(struct op_exit_finder *finder)
{
	for (uint32_t i = 0; i < finder->nodes.n; i++) {
		struct node *node = op_table_at(&finder->nodes, i);

		op_vec_deinit(&node->returns);
		op_vec_deinit(&node->tail_calls);
	}
	op_table_deinit(&finder->nodes);
}

struct op_error *op_read_body(struct op_probe_file *file, const struct op_probe_symbol *function,
			      struct op_body *body)
{
	size_t size = op_min(function->size ?: UNSIZED_BYTES, (uint64_t)OP_BODY_MAX);
	op_auto_free uint8_t *code = malloc(size);

	*body = (struct op_body){ 0 };
	OP_TRY_ALLOC(code);
	size = op_probe_file_read(file, function->address, code, size);
	return op_body_init(body, code, size, function->address, file->word_size);
}

static bool is_vdso_name(const struct op_probe_file *file, uint64_t address)
{
	char text[16] = "";

	op_probe_file_read(file, address, text, sizeof(text) - 1);
	return op_starts_with(text, op_arch_vdso_prefix());
}

struct op_error *op_find_variants(struct op_probe_file *file, uint64_t resolver, op_addresses *into)
{
	op_cleanup(op_body_deinit) struct op_body body = { 0 };
	struct op_probe_symbol function;

	OP_TRY(op_probe_file_function(file, resolver, &function));
	OP_TRY(op_read_body(file, &function, &body));
	/* A resolver that looks a function up in the vDSO may return code outside this file. */
	op_vec_each(at, &body.insns)
		if (is_vdso_name(file, at->insn.refers_to))
			return NULL;
	op_vec_each(at, &body.insns) {
		OP_TRY(op_probe_file_function(file, at->insn.refers_to, &function));
		if (function.size && function.address == at->insn.refers_to)
			OP_TRY(op_vec_push(into, function.address));
	}
	return NULL;
}

static op_must_check struct op_error *add_tail_call(struct node *node, struct op_probe_file *file,
						    uint64_t address)
{
	return op_vec_push(&node->tail_calls,
			   (struct op_code_place){ .file = file, .address = address });
}

static op_must_check struct op_error *add_got_targets(struct op_loader *loader, struct node *node,
						      uint64_t slot)
{
	op_auto_vec op_probe_symbols found = { 0 };
	op_auto_vec op_addresses targets = { 0 };
	struct op_probe_file *file = node->file;
	struct op_probe_symbol import;

	if (!op_probe_file_import(file, slot, &import))
		return NULL;
	OP_TRY(import.name ? op_loader_bind(loader, node->file, import.name, &file, &found) :
			     op_vec_push(&found, import));
	op_vec_each(symbol, &found)
		OP_TRY(symbol->indirect ? op_find_variants(file, symbol->address, &targets) :
					  op_vec_push(&targets, symbol->address));
	op_vec_each(target, &targets)
		OP_TRY(add_tail_call(node, file, *target));
	return NULL;
}

/* If the code at @address is a PLT entry, returns the GOT slot that it jumps through; else 0. */
static uint64_t plt_slot(const struct op_probe_file *file, uint64_t address)
{
	uint8_t code[OP_STUB_MAX];
	size_t size = op_probe_file_read(file, address, code, sizeof(code));
	struct op_insn insn;

	for (size_t at = 0;
	     op_insn_decode(code + at, size - at, address + at, file->word_size, &insn);
	     at += insn.length)
		if (insn.kind != OP_INSN_LANDING)
			return insn.kind == OP_INSN_JUMP_SLOT ? insn.target : 0;
	return 0;
}

/* A return that the kernel cannot probe is stood in for by the instruction before it. */
static op_must_check struct op_error *add_return(struct node *node, const struct op_body *body,
						 const struct op_body_insn *at)
{
	struct op_code_place place = { .file = node->file };

	if (!at->insn.probeable) {
		at = op_body_at(body, at->address - at->insn.length);
		if (!at || !at->insn.probeable || !at->insn.as_last_step.is_known)
			return NULL;
		place.last_step = at->insn.as_last_step;
	}
	place.address = at->address;
	place.length = at->insn.length;
	return op_vec_push(&node->returns, place);
}

static op_must_check struct op_error *read_node(struct op_loader *loader, struct node *node)
{
	op_cleanup(op_body_deinit) struct op_body body = { 0 };
	uint64_t slot = plt_slot(node->file, node->address);
	struct op_probe_symbol function;

	if (slot)
		return add_got_targets(loader, node, slot);
	OP_TRY(op_probe_file_function(node->file, node->address, &function));
	if (function.address != node->address)
		return add_tail_call(node, node->file, function.address);
	if (!function.size)
		return NULL;
	OP_TRY(op_read_body(node->file, &function, &body));
	op_vec_each(at, &body.insns) {
		const struct op_insn *insn = &at->insn;

		if (insn->kind == OP_INSN_RETURN)
			OP_TRY(add_return(node, &body, at));
		else if (insn->kind == OP_INSN_JUMP_SLOT)
			OP_TRY(add_got_targets(loader, node, insn->target));
		else if (insn->kind != OP_INSN_CALL && insn->target &&
			 insn->target - body.start >= body.size)
			OP_TRY(add_tail_call(node, node->file, insn->target));
	}
	return body.falls_through ? add_tail_call(node, node->file, body.start + body.size) : NULL;
}

struct op_error *op_find_exits(struct op_exit_finder *finder, struct op_probe_file *file,
			       uint64_t address, op_code_places *into)
{
	op_auto_vec op_code_places queue = { 0 };
	size_t with_exits = 0;

	finder->searches++;
	OP_TRY(op_vec_push(&queue, (struct op_code_place){ .file = file, .address = address }));
	for (size_t i = 0; i < queue.n && with_exits < NODES_MAX; i++) {
		const struct node key = { .file = queue.v[i].file, .address = queue.v[i].address };
		bool added;
		struct node *node = op_table_put(&finder->nodes, &key, &added);

		OP_TRY_ALLOC(node);
		if (added)
			OP_TRY(read_node(finder->loader, node));
		if (node->search == finder->searches)
			continue;
		node->search = finder->searches;
		with_exits += node->returns.n != 0;
		op_vec_each(place, &node->returns)
			OP_TRY(op_vec_push(into, *place));
		op_vec_each(place, &node->tail_calls)
			OP_TRY(op_vec_push(&queue, *place));
	}
	return NULL;
}
