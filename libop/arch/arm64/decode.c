// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/arch/arm64/decode.h"

#include <string.h>

static uint32_t field(const struct op_a64_insn *insn, unsigned int from, unsigned int width)
{
	return insn->bits >> from & ((1U << width) - 1);
}

static int64_t signed_field(const struct op_a64_insn *insn, unsigned int from, unsigned int width)
{
	int64_t sign = 1LL << (width - 1);

	return (field(insn, from, width) ^ sign) - sign;
}

static bool matches(const struct op_a64_insn *insn, uint32_t mask, uint32_t value)
{
	return (insn->bits & mask) == value;
}

/* A register in a field where 31 is the zero register. */
static uint8_t data_register(const struct op_a64_insn *insn, unsigned int from)
{
	uint8_t number = field(insn, from, 5);

	return number == OP_REG_SP ? OP_A64_ZERO : number;
}

static void clobber(struct op_a64_insn *insn, unsigned int reg)
{
	insn->clobbers |= 1ULL << reg;
}

static void decode_wide_move(struct op_a64_insn *insn)
{
	unsigned int shift = 16 * field(insn, 21, 2);
	uint64_t value = (uint64_t)field(insn, 5, 16) << shift;

	insn->rd = data_register(insn, 0);
	if (field(insn, 29, 2) == 3) {
		insn->kind = OP_A64_INSERT;
		insn->rm = shift;
		insn->imm = field(insn, 5, 16);
		return;
	}
	if (!field(insn, 29, 2))
		value = ~value;
	insn->kind = OP_A64_ADD;
	insn->rn = OP_A64_ZERO;
	insn->imm = (int64_t)(field(insn, 31, 1) ? value : (uint32_t)value);
}

static void decode_immediate(struct op_a64_insn *insn)
{
	unsigned int group = field(insn, 23, 3);
	/* Of additions and logical operations, those that set no flags may write sp. */
	bool may_write_sp =
		(group / 2 == 1 && !field(insn, 29, 1)) || (group == 4 && field(insn, 29, 2) != 3);

	if (group == 5) {
		decode_wide_move(insn);
	} else if (matches(insn, 0xbf800000, 0x91000000)) {
		insn->kind = OP_A64_ADD;
		insn->imm = (int64_t)field(insn, 10, 12) << 12 * field(insn, 22, 1);
		insn->imm *= field(insn, 30, 1) ? -1 : 1;
	} else {
		clobber(insn, may_write_sp ? insn->rd : data_register(insn, 0));
	}
}

static void decode_register(struct op_a64_insn *insn)
{
	insn->rm = data_register(insn, 16);
	if (matches(insn, 0xbfe06000, 0x8b206000)) { /* add or sub with sp, of a whole register */
		insn->kind = OP_A64_ADD_SCALED;
		insn->imm = (field(insn, 30, 1) ? -1 : 1) * (1LL << field(insn, 10, 3));
		return;
	}
	if (!matches(insn, 0x3fe00000, 0x0b200000))
		insn->rd = data_register(insn, 0);
	insn->rn = data_register(insn, 5);
	if (matches(insn, 0xffe0ffe0, 0xaa0003e0)) { /* mov */
		insn->kind = OP_A64_ADD;
		insn->rn = insn->rm;
	} else if (matches(insn, 0xff200000, 0xca000000)) {
		insn->kind = OP_A64_XOR;
	} else if (matches(insn, 0xffff8000, 0xdac10000)) { /* pacia, autia, xpaci and their like */
		insn->kind = OP_A64_HINT;
	} else if (!matches(insn, 0x1fe00000, 0x1a400000)) { /* ccmp has flags in place of rd */
		clobber(insn, insn->rd);
	}
}

static void decode_register_branch(struct op_a64_insn *insn)
{
	switch (field(insn, 21, 3)) {
	case 0:
		insn->kind = OP_A64_JUMP_REGISTER;
		break;
	case 1:
		insn->kind = OP_A64_CALL_REGISTER;
		break;
	case 2:
		insn->kind = OP_A64_RETURN;
		if (field(insn, 11, 1)) /* retaa and retab */
			insn->rn = OP_REG_LINK;
		break;
	default:
		insn->kind = OP_A64_TRAP;
	}
}

static void decode_control(struct op_a64_insn *insn)
{
	if (matches(insn, 0x7c000000, 0x14000000)) {
		insn->kind = field(insn, 31, 1) ? OP_A64_CALL : OP_A64_JUMP;
		insn->imm = signed_field(insn, 0, 26) * OP_A64_SIZE;
	} else if (matches(insn, 0x7e000000, 0x34000000) || matches(insn, 0xff000000, 0x54000000)) {
		insn->kind = OP_A64_BRANCH;
		insn->imm = signed_field(insn, 5, 19) * OP_A64_SIZE;
	} else if (matches(insn, 0x7e000000, 0x36000000)) {
		insn->kind = OP_A64_BRANCH;
		insn->imm = signed_field(insn, 5, 14) * OP_A64_SIZE;
	} else if (matches(insn, 0xfe1f0000, 0xd61f0000)) {
		decode_register_branch(insn);
	} else if (matches(insn, 0xffe0001f, 0xd4000001)) { /* svc */
		clobber(insn, OP_REG_X0);
	} else if (matches(insn, 0xfffff01f, 0xd503201f)) {
		insn->kind = OP_A64_HINT;
	} else if (matches(insn, 0xffe00000, 0xd5200000)) { /* mrs */
		clobber(insn, data_register(insn, 0));
	} else if (!matches(insn, 0xffe00000, 0xd5000000)) {
		insn->kind = OP_A64_TRAP;
	}
}

/* @is_whole says that it moves 64-bit general registers. */
static void set_transfer(struct op_a64_insn *insn, bool loads, bool is_whole)
{
	insn->rd = data_register(insn, 0);
	insn->rm = insn->is_pair ? data_register(insn, 10) : OP_A64_ZERO;
	if (field(insn, 26, 1))
		return;
	if (is_whole)
		insn->kind = loads ? OP_A64_LOAD : OP_A64_STORE;
	else if (loads)
		insn->clobbers = 1ULL << insn->rd | 1ULL << insn->rm;
}

/* In both encodings that have it, @mode is 1 for a post-index and 3 for a pre-index. */
static void set_index(struct op_a64_insn *insn, unsigned int mode, int64_t offset)
{
	insn->imm = mode == 1 ? 0 : offset;
	insn->writeback = mode & 1 ? (int32_t)offset : 0;
}

static void decode_pair(struct op_a64_insn *insn)
{
	unsigned int size = field(insn, 30, 2);
	bool is_vector = field(insn, 26, 1), loads = field(insn, 22, 1);
	bool sets_tag = !is_vector && size == 1 && !loads;
	int scale = sets_tag ? 16 : 4 << (is_vector ? size : size / 2);

	insn->is_pair = true;
	set_index(insn, field(insn, 23, 2), signed_field(insn, 15, 7) * scale);
	set_transfer(insn, loads, size == 2);
}

static void decode_single(struct op_a64_insn *insn)
{
	unsigned int size = field(insn, 30, 2), operation = field(insn, 22, 2);
	bool is_prefetch = size == 3 && operation == 2;

	if (field(insn, 24, 1)) {
		insn->imm = (int64_t)field(insn, 10, 12) << size;
	} else if (!field(insn, 21, 1)) {
		set_index(insn, field(insn, 10, 2), signed_field(insn, 12, 9));
	} else { /* an offset in a register, an atomic operation, or an authenticated load */
		bool is_indexed = field(insn, 10, 2) == 2;

		set_transfer(insn, !is_indexed || (operation && !is_prefetch), false);
		return;
	}
	set_transfer(insn, operation && !is_prefetch, size == 3 && operation < 2);
}

static void decode_exclusive(struct op_a64_insn *insn)
{
	bool is_ordered = field(insn, 23, 1), loads = field(insn, 22, 1), more = field(insn, 21, 1);
	bool swaps = more && (is_ordered || !field(insn, 31, 1));

	if (swaps || (!loads && !is_ordered))
		clobber(insn, data_register(insn, 16));
	else if (loads)
		clobber(insn, data_register(insn, 0));
	if (swaps && !is_ordered)
		clobber(insn, data_register(insn, 16) + 1);
	else if (!swaps && loads && more)
		clobber(insn, data_register(insn, 10));
}

static void decode_memory(struct op_a64_insn *insn)
{
	bool is_vector = field(insn, 26, 1);

	switch (field(insn, 28, 2)) {
	case 0:
		if (!is_vector)
			decode_exclusive(insn);
		else if (field(insn, 23, 1)) /* a list of vectors, with a post-index */
			clobber(insn, insn->rn);
		break;
	case 1:
		if (matches(insn, 0xff200400, 0xd9200400)) /* it sets tags, with an index */
			insn->writeback = (int32_t)signed_field(insn, 12, 9) * 16;
		else if (field(insn, 24, 1) ? field(insn, 22, 2) : field(insn, 30, 2) != 3)
			set_transfer(insn, true, false);
		break;
	case 2:
		decode_pair(insn);
		break;
	default:
		decode_single(insn);
	}
}

/* Few vector and floating-point instructions have a result in a general register. */
static void decode_vector(struct op_a64_insn *insn)
{
	/* Of the conversions, 2, 3 and 7 go to a vector register. */
	bool converts =
		matches(insn, 0x7f20fc00, 0x1e200000) || matches(insn, 0x7f200000, 0x1e000000);

	if ((converts && !(0x8c >> field(insn, 16, 3) & 1)) ||
	    matches(insn, 0xbfe0ec00, 0x0e002c00)) /* smov and umov */
		clobber(insn, data_register(insn, 0));
}

static void decode_scalable(struct op_a64_insn *insn)
{
	if (matches(insn, 0xffa0f000, 0x04205000)) /* addvl and addpl */
		clobber(insn, insn->rd);
	else if (matches(insn, 0xff20e000, 0x0420e000) || matches(insn, 0xfffff000, 0x04bf5000))
		clobber(insn, data_register(insn, 0));
}

struct op_a64_insn op_a64_decode(uint32_t bits)
{
	struct op_a64_insn insn = { .bits = bits, .rd = bits & 31, .rn = bits >> 5 & 31 };
	unsigned int group = field(&insn, 25, 4);

	if (group / 2 == 4)
		decode_immediate(&insn);
	else if (group / 2 == 5)
		decode_control(&insn);
	else if ((group & 5) == 4)
		decode_memory(&insn);
	else if ((group & 7) == 5)
		decode_register(&insn);
	else if ((group & 7) == 7)
		decode_vector(&insn);
	else if (group == 2)
		decode_scalable(&insn);
	else if (group || !field(&insn, 31, 1))
		insn.kind = OP_A64_TRAP;
	return insn;
}

uint32_t op_a64_bits_at(struct op_code_window *code, uint64_t offset)
{
	enum {
		STRETCH = 256
	};
	uint32_t bits = 0;

	if (offset % OP_A64_SIZE)
		return 0;
	/* A window only reads ahead, and a search often goes backwards. */
	if (offset < code->start)
		op_code_window_at(code, offset & -(uint64_t)STRETCH);

	const uint8_t *at = op_code_window_at(code, offset);

	if (at)
		memcpy(&bits, at, sizeof(bits));
	return bits;
}
