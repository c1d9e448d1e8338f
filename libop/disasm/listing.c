// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/disasm/listing.h"

#include <inttypes.h>

#include "libop/base/search.h"
#include "libop/base/text.h"
#include "libop/disasm/decode.h"
#include "libop/elf/demangle.h"

/* The control flow of one instruction. */
struct insn_flow {
	enum op_flow flow;
	uint64_t target;
	uint32_t reached_from; /* 1 + the index of the last jump for which leads_to() came here */
};

struct lister {
	struct op_code *code;
	const struct op_row *row;
	uint32_t flags;
	struct op_listing *out;
	size_t sampled; /* how many of the row's addresses are done */
	struct op_decoder decoder;
	OP_VEC(struct insn_flow) steps; /* one for each instruction */
};

static void name_address(void *data, uint64_t address, struct op_buffer *text)
{
	struct lister *l = data;
	const struct op_symbol *symbol = l->row->symbol;
	struct op_label label = { .address = l->out->bytes.address,
				  .size = symbol->size,
				  .name = symbol->mangled };

	if ((!op_symbol_has_bounds(symbol) || address - label.address >= label.size) &&
	    !op_code_label(l->code, &l->out->bytes, address, &label))
		return;

	op_auto_free char *name = l->flags & OP_LIST_DEMANGLED ? op_demangle(label.name) : NULL;

	op_put_between(text, " <", name ?: label.name, "");
	if (address != label.address)
		op_put_format(text, "+0x%" PRIx64, address - label.address);
	op_put_text(text, ">");
	text->failed |= op_failed(op_vec_push(&l->out->labels, label));
}

/* The samples of a folded callee were taken at none of this function's instructions. */
static void skip_folded(struct lister *l)
{
	while (l->sampled < l->row->n_addresses && l->row->addresses[l->sampled].is_folded)
		l->sampled++;
}

/* Adds to @instruction the counts of the calls that lie within it. */
static op_must_check struct op_error *add_calls(struct lister *l,
						struct op_instruction *instruction)
{
	const struct op_row *row = l->row;

	for (skip_folded(l); l->sampled < row->n_addresses; skip_folded(l)) {
		const struct op_address *next = &row->addresses[l->sampled];

		if (!next->is_call || next->offset - instruction->offset >= instruction->size)
			break;

		uint64_t *sum = op_vec_reserve(&l->out->sums, 1) ?
					calloc(row->n_columns, sizeof(*sum)) :
					NULL;

		OP_TRY_ALLOC(sum);
		l->out->sums.v[l->out->sums.n++] = sum;
		for (size_t i = 0; i < row->n_columns; i++)
			sum[i] = next->self[i] + (instruction->self ? instruction->self[i] : 0);
		instruction->self = sum;
		l->sampled++;
	}
	return NULL;
}

static op_must_check struct op_error *add_instruction(struct lister *l, uint64_t offset)
{
	const struct op_bytes *bytes = &l->out->bytes;
	const struct op_row *row = l->row;
	struct op_decoder *decoder = &l->decoder;
	size_t within = offset - bytes->offset;
	struct op_instruction instruction = { .offset = offset,
					      .address = bytes->address + within,
					      .loop = OP_NONE };

	OP_TRY(op_decode(decoder, within));
	instruction.size = decoder->size;
	instruction.text = op_strings_add(&l->out->strings, op_buffer_text(&decoder->text));
	OP_TRY_ALLOC(instruction.text);
	if (l->sampled < row->n_addresses && row->addresses[l->sampled].offset == offset)
		instruction.self = row->addresses[l->sampled++].self;
	OP_TRY(add_calls(l, &instruction));
	OP_TRY(op_vec_push(&l->steps,
			   (struct insn_flow){ .flow = decoder->flow, .target = decoder->target }));
	return op_vec_push(&l->out->instructions, instruction);
}

static op_must_check struct op_error *start_decoding(struct lister *l)
{
	const char *objdump;

	OP_TRY(op_code_objdump(l->code, &l->out->bytes, &objdump));
	op_decoder_start(&l->decoder, &l->out->bytes, objdump);
	return NULL;
}

/*
 * A sampled address is the start of an instruction, whatever came before it: data in the code, or
 * a prefix that is jumped over. So decoding starts afresh there.
 */
static op_must_check struct op_error *list_function(struct lister *l)
{
	const struct op_row *row = l->row;
	const struct op_symbol *symbol = row->symbol;

	OP_TRY(op_code_read(l->code, symbol->image, symbol->start, symbol->size, &l->out->bytes));
	OP_TRY(start_decoding(l));
	for (uint64_t offset = symbol->start; offset - symbol->start < symbol->size;) {
		OP_TRY(add_instruction(l, offset));
		offset += l->decoder.size;
		if (l->sampled < row->n_addresses)
			offset = op_min(offset, row->addresses[l->sampled].offset);
	}
	return NULL;
}

/* Lists the sampled instructions that are left, each by itself. */
static op_must_check struct op_error *list_sampled(struct lister *l)
{
	struct op_result_image *image = l->row->symbol->image;

	while (l->sampled < l->row->n_addresses) {
		uint64_t offset = l->row->addresses[l->sampled].offset, size = OP_INSTRUCTION_MAX;
		struct op_error *err;

		/* The code may end before the longest instruction would. */
		while ((err = op_code_read(l->code, image, offset, size, &l->out->bytes)) && --size)
			op_error_destroy(err);
		OP_TRY(err);
		OP_TRY(start_decoding(l));

		bool is_call = l->row->addresses[l->sampled].is_call;

		OP_TRY(add_instruction(l, offset));
		/* Without the function's bounds, the start of the call cannot be found. */
		if (is_call)
			l->out->instructions.v[l->out->instructions.n - 1].text = "(within a call)";
	}
	return NULL;
}

/* The index of the instruction that @from may jump to, or OP_NONE. */
static uint32_t target_of(const struct lister *l, uint32_t from)
{
	const struct insn_flow *step = &l->steps.v[from];
	const struct op_instruction *all = l->out->instructions.v;

	if (step->flow != OP_FLOW_BRANCH && step->flow != OP_FLOW_JUMP)
		return OP_NONE;

	size_t at = op_partition_point(i, l->steps.n, all[i].address < step->target);

	return at < l->steps.n && all[at].address == step->target ? (uint32_t)at : OP_NONE;
}

/*
 * Whether control can flow from @head to @jump. A backward jump from a block that the compiler
 * moved out of line fails this test, and so is not shown as a loop.
 */
static bool leads_to(struct lister *l, uint32_t head, uint32_t jump)
{
	uint32_t farthest = head;

	l->steps.v[head].reached_from = jump + 1;
	for (uint32_t i = head; i < jump && i <= farthest; i++) {
		enum op_flow flow = l->steps.v[i].flow;

		if (l->steps.v[i].reached_from != jump + 1)
			continue;
		if (flow == OP_FLOW_INDIRECT)
			return true;

		uint32_t next[] = { target_of(l, i), flow <= OP_FLOW_BRANCH ? i + 1 : OP_NONE };

		for (size_t k = 0; k < OP_ARRAY_SIZE(next); k++) {
			if (next[k] > jump)
				continue;
			l->steps.v[next[k]].reached_from = jump + 1;
			farthest = op_max(farthest, next[k]);
		}
	}
	return farthest == jump;
}

static void find_loops(struct lister *l)
{
	for (uint32_t i = 0; i < l->steps.n; i++) {
		uint32_t head = target_of(l, i);

		/* Until it is linked, a jump out of the function may point at itself. */
		if (head == i && l->out->bytes.is_unlinked)
			continue;
		if (head <= i && leads_to(l, head, i))
			l->out->instructions.v[i].loop = head;
	}
}

static void find_lines(struct lister *l)
{
	struct op_binary *binary;
	struct op_source_frame frame;

	if (op_failed(op_code_lines(l->code, l->row->symbol->image, &binary)))
		return;
	op_vec_each(instruction, &l->out->instructions) {
		if (op_binary_line(binary, instruction->offset, &frame)) {
			instruction->file = frame.file;
			instruction->line = frame.line;
		}
	}
}

static void lister_deinit(struct lister *l)
{
	op_decoder_deinit(&l->decoder);
	op_vec_deinit(&l->steps);
}

struct op_error *op_code_list(struct op_code *code, const struct op_row *row, uint32_t flags,
			      struct op_listing *out)
{
	op_cleanup(lister_deinit) struct lister l = {
		.code = code,
		.row = row,
		.flags = flags,
		.out = out,
		.decoder = { .name_address = name_address, .data = &l },
	};

	skip_folded(&l);
	if (op_symbol_has_bounds(row->symbol)) {
		OP_TRY(list_function(&l));
		find_loops(&l);
	}
	OP_TRY(list_sampled(&l));
	if (flags & OP_LIST_LINES)
		find_lines(&l);
	return NULL;
}

void op_listing_deinit(struct op_listing *listing)
{
	op_buffer_deinit(&listing->bytes.buffer);
	op_vec_deinit(&listing->instructions);
	op_vec_deinit(&listing->labels);
	op_vec_each(sum, &listing->sums)
		free(*sum);
	op_vec_deinit(&listing->sums);
	op_strings_deinit(&listing->strings);
}
