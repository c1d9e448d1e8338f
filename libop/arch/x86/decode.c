// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/arch/x86/decode.h"

#include "libop/base/reader.h"

/*
 * What follows each opcode:
 *   .  nothing          m  ModRM            p  it is a prefix     x  it is not decoded
 *   b  8 bits           B  ModRM, 8 bits    w  16 bits            e  24 bits
 *   z  16 or 32 bits    Z  ModRM, then z    v  16 to 64 bits      o  an address
 *   t  ModRM, and a value if it is a test
 */
static const char operands[2][16][17] = {
	{ "mmmmbz..mmmmbz.x", "mmmmbz..mmmmbz..", "mmmmbzp.mmmmbzp.", "mmmmbzp.mmmmbzp.",
	  "................", "................", "xxxmppppzZbBxxxx", "bbbbbbbbbbbbbbbb",
	  "BZBBmmmmmmmmmmmm", "..........x.....", "oooo....bz......", "bbbbbbbbvvvvvvvv",
	  "BBw.xxBZe.xxxbxx", "mmmmbbx.mmmmmmmm", "bbbbxxxxzzxbxxxx", "pxppx.tt......mm" },
	{ "mmmmx.xxxxxxxmxB", "mmmmmmmmmmmmmmmm", "xxxxxxxxmmmmmmmm", "x.x..xxxxxxxxxxx",
	  "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "BBBBmmm.mmmmmmmm",
	  "zzzzzzzzzzzzzzzz", "mmmmmmmmmmmmmmmm", "xx.mBmxxxxxmBmmm", "mmmmmmmmmxBmmmmm",
	  "mmBmBBBm........", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmm", "mmmmmmmmmmmmmmmx" },
};

static const uint8_t registers[16] = {
	OP_REG_AX,  OP_REG_CX,	OP_REG_DX,  OP_REG_BX,	OP_REG_SP,  OP_REG_BP,
	OP_REG_SI,  OP_REG_DI,	OP_REG_R8,  OP_REG_R9,	OP_REG_R10, OP_REG_R11,
	OP_REG_R12, OP_REG_R13, OP_REG_R14, OP_REG_R15,
};

enum {
	REX_B = 1,
	REX_X = 2,
	REX_R = 4,
	REX_W = 8,
	LENGTH_MAX = 15,
};

struct decoder {
	struct op_reader r;
	unsigned int word;
	uint8_t rex;
	bool short_operand, short_address;
};

static int64_t read_signed(struct op_reader *r, size_t size)
{
	unsigned int spare = 64 - 8 * size;

	return (int64_t)(op_read_uint(r, size) << spare) >> spare;
}

static uint8_t named_register(const struct decoder *d, uint8_t field, uint8_t extension)
{
	return registers[(field & 7) | (d->rex & extension ? 8 : 0)];
}

static uint8_t read_prefixes(struct decoder *d)
{
	for (;;) {
		uint8_t byte = op_read_u8(&d->r);

		if (d->word == 8 && byte >> 4 == 4) {
			d->rex = byte;
		} else if (operands[0][byte >> 4][byte & 15] == 'p') {
			d->rex = 0;
			d->short_operand |= byte == 0x66;
			d->short_address |= byte == 0x67;
		} else {
			return byte;
		}
	}
}

/* The opcode after a VEX or EVEX prefix that begins with @first. */
static uint16_t read_vector_opcode(struct decoder *d, uint8_t first)
{
	uint8_t second = op_read_u8(&d->r), map = first == 0xc5 ? 1 : second & 7;

	if (d->word == 8)
		d->rex = (uint8_t)~second >> 5 & (first == 0xc5 ? REX_R : REX_R | REX_X | REX_B);
	else if (second < 0xc0)
		op_reader_fail(&d->r);
	op_read_bytes(&d->r, first == 0xc5 ? 0 : first == 0xc4 ? 1 : 2);
	if (!map)
		op_reader_fail(&d->r);
	return OP_X86_VEX + map * OP_X86_0F + op_read_u8(&d->r);
}

static uint16_t read_opcode(struct decoder *d)
{
	uint8_t byte = read_prefixes(d);

	if (byte == 0xc4 || byte == 0xc5 || byte == 0x62)
		return read_vector_opcode(d, byte);
	if (byte != 0x0f)
		return byte;
	byte = op_read_u8(&d->r);
	if (byte == 0x38 || byte == 0x3a)
		return (byte == 0x38 ? 2 : 3) * OP_X86_0F + op_read_u8(&d->r);
	return OP_X86_0F + byte;
}

static void read_modrm(struct decoder *d, struct op_x86_insn *insn)
{
	uint8_t modrm = op_read_u8(&d->r), mode = modrm >> 6, base = modrm & 7;
	bool indexed = false;

	insn->group = modrm >> 3 & 7;
	insn->reg = named_register(d, insn->group, REX_R);
	if (mode == 3) {
		insn->rm = named_register(d, base, REX_B);
		return;
	}
	if (d->short_address && d->word == 4)
		op_reader_fail(&d->r);
	if (base == 4) {
		uint8_t sib = op_read_u8(&d->r);

		indexed = named_register(d, sib >> 3, REX_X) != OP_REG_SP;
		base = sib & 7;
	}

	bool fixed = mode == 0 && base == 5;

	if (mode || fixed)
		insn->displacement = (int32_t)read_signed(&d->r, mode == 1 ? 1 : 4);
	if (!indexed)
		insn->base = fixed ? OP_REG_IP : named_register(d, base, REX_B);
}

static size_t immediate_size(const struct decoder *d, const struct op_x86_insn *insn, char form)
{
	size_t sized = d->short_operand && !(d->rex & REX_W) ? 2 : 4;

	switch (form) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
		return 2;
	case 'e':
		return 3;
	case 'z':
	case 'Z':
		return sized;
	case 'v':
		return d->rex & REX_W ? 8 : sized;
	case 'o':
		return d->short_address ? d->word / 2 : d->word;
	case 't':
		return insn->group > 1 ? 0 : insn->opcode & 1 ? sized : 1;
	default:
		return 0;
	}
}

bool op_x86_decode(const uint8_t *bytes, unsigned int word, struct op_x86_insn *out)
{
	struct decoder d = { .r = op_reader_of(bytes, LENGTH_MAX), .word = word };
	uint16_t opcode = read_opcode(&d);
	unsigned int map = opcode % OP_X86_VEX / OP_X86_0F;
	char form = map < 2 ? operands[map][opcode >> 4 & 15][opcode & 15] : map == 3 ? 'B' : 'm';

	*out = (struct op_x86_insn){ .opcode = opcode,
				     .is_wide = word == 8 ? d.rex & REX_W : !d.short_operand,
				     .has_rex = d.rex,
				     .reg = named_register(&d, opcode, REX_B),
				     .rm = OP_X86_NO_REG,
				     .base = OP_X86_NO_REG };
	if (form == 'm' || form == 'B' || form == 'Z' || form == 't')
		read_modrm(&d, out);

	size_t size = immediate_size(&d, out, form);

	if (size)
		out->immediate = read_signed(&d.r, size);
	out->length = d.r.off;
	return form != 'x' && !d.r.failed;
}

/*
 * The integer register that each opcode writes: r the one in the middle field or in the opcode,
 * m the other, x both, g the other unless the group says otherwise. Capitals write a byte.
 */
static const char targets[2][16][17] = {
	{ "MmRr....MmRr....", "MmRr....MmRr....", "MmRr....MmRr....", "MmRr............",
	  "rrrrrrrrrrrrrrrr", "........rrrrrrrr", "...r.....r.r....", "................",
	  "Gg.g..XxMmRrmr.m", ".rrrrrrr........", "................", "RRRRRRRRrrrrrrrr",
	  "Mm....Mm........", "MmMm............", "................", "......Gg......Gg" },
	{ "................", "................", "............rr..", "................",
	  "rrrrrrrrrrrrrrrr", "r...............", "................", "..............m.",
	  "................", "MMMMMMMMMMMMMMMM", "....mm.....mmm.r", "Mm.m..rrr.mmrrrr",
	  "Xx...r.mrrrrrrrr", ".......r........", "................", "................" },
};

static bool group_writes(const struct op_x86_insn *insn)
{
	if (insn->opcode <= 0x83)
		return insn->group != 7;
	return insn->opcode <= 0xf7 ? insn->group == 2 || insn->group == 3 : insn->group < 2;
}

bool op_x86_writes(const struct op_x86_insn *insn, enum op_reg reg)
{
	unsigned int opcode = insn->opcode % OP_X86_VEX;

	/* The later maps keep their integer instructions in the last row. */
	if (opcode >= 2 * OP_X86_0F)
		return (opcode & 0xf0) == 0xf0 && insn->reg == reg;

	char target = targets[opcode / OP_X86_0F][opcode >> 4 & 15][opcode & 15];

	/* Without REX, the numbers of SP, BP, SI and DI stand for AH, CH, DH and BH. */
	if (target >= 'A' && target <= 'Z') {
		if (!insn->has_rex && reg >= OP_REG_SI)
			return false;
		target += 'a' - 'A';
	}
	if (insn->reg == reg && (target == 'r' || target == 'x'))
		return true;
	return insn->rm == reg &&
	       (target == 'm' || target == 'x' || (target == 'g' && group_writes(insn)));
}

bool op_x86_is_call(const struct op_x86_insn *insn)
{
	return insn->opcode == 0xe8 || (insn->opcode == 0xff && insn->group == 2);
}
