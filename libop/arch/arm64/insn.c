// SPDX-License-Identifier: GPL-2.0-or-later
/* What probing needs to know of arm64: its instructions, and where its libraries are. */
#include "libop/arch/insn.h"

#include <string.h>

#include "libop/arch/arm64/decode.h"

enum {
	ADRP_PAGE = 4096,
	SEARCH_MAX = 64, /* instructions that are looked at for the use of a page's address */
	EXCLUSIVE_MAX = 32, /* the architecture's limit from an exclusive load to its store */
};

/* The instruction that is being decoded, and what follows it. */
struct insns {
	const uint8_t *bytes;
	size_t n; /* instructions */
	uint64_t address;
};

/* What lies beyond them is a trap. */
static struct op_a64_insn insn_at(const struct insns *code, size_t index)
{
	uint32_t bits = 0;

	if (index < code->n)
		memcpy(&bits, code->bytes + index * OP_A64_SIZE, sizeof(bits));
	return op_a64_decode(bits);
}

static bool is(const struct op_a64_insn *insn, uint32_t mask, uint32_t value)
{
	return (insn->bits & mask) == value;
}

static bool writes(const struct op_a64_insn *insn, unsigned int reg)
{
	bool has_result = insn->kind >= OP_A64_ADD && insn->kind <= OP_A64_LOAD;

	return insn->clobbers >> reg & 1 || (insn->writeback && insn->rn == reg) ||
	       (has_result && insn->rd == reg) || (insn->kind == OP_A64_LOAD && insn->rm == reg);
}

static bool is_adrp(const struct op_a64_insn *insn)
{
	return is(insn, 0x9f000000, 0x90000000);
}

static bool is_literal_load(const struct op_a64_insn *insn)
{
	return is(insn, 0x3b000000, 0x18000000);
}

/* The distance in an adr or an adrp. That of a literal load is the same, less its low two bits. */
static uint64_t distance(const struct op_a64_insn *insn)
{
	return (uint64_t)((int32_t)(insn->bits << 8) >> 13) << 2 | (insn->bits >> 29 & 3);
}

/* Whether @insn adds the low bits of an address to the page in @reg. */
static bool completes(const struct op_a64_insn *insn, unsigned int reg)
{
	return insn->rn == reg &&
	       (is(insn, 0xffc00000, 0x91000000) || is(insn, 0x3b000000, 0x39000000));
}

static uint64_t completed(const struct insns *code, const struct op_a64_insn *adrp,
			  const struct op_a64_insn *use)
{
	bool moves_16_bytes = is(use, 0x3f800000, 0x3d800000);

	return (code->address / ADRP_PAGE + distance(adrp)) * ADRP_PAGE +
	       (uint64_t)use->imm * (moves_16_bytes ? 16 : 1);
}

/* The address that @adrp is the first half of, or 0. A compiler may move the two far apart. */
static uint64_t find_completion(const struct insns *code, const struct op_a64_insn *adrp)
{
	size_t pending[SEARCH_MAX + 1] = { 1 }, n = 1;

	for (int step = 0; n && step < SEARCH_MAX; step++) {
		size_t at = pending[--n];
		struct op_a64_insn insn = insn_at(code, at);

		if (completes(&insn, adrp->rd))
			return completed(code, adrp, &insn);
		if ((insn.kind == OP_A64_BRANCH || insn.kind == OP_A64_JUMP) && insn.imm > 0)
			pending[n++] = at + (size_t)insn.imm / OP_A64_SIZE;
		if (insn.kind < OP_A64_JUMP && !writes(&insn, adrp->rd) &&
		    (!op_a64_is_call(&insn) || adrp->rd >= OP_REG_X19))
			pending[n++] = at + 1;
	}
	return 0;
}

/* A switch adds a table's entry to an address of code, and jumps there. */
static bool leads_to_computed_jump(const struct insns *code)
{
	for (size_t at = 1; at < SEARCH_MAX; at++) {
		struct op_a64_insn insn = insn_at(code, at);

		if (op_a64_transfers(&insn))
			return insn.kind == OP_A64_JUMP_REGISTER;
	}
	return false;
}

static uint64_t find_reference(const struct insns *code, const struct op_a64_insn *insn)
{
	if (is_adrp(insn))
		return find_completion(code, insn);
	if (is_literal_load(insn))
		return code->address + (distance(insn) & ~3ULL);
	if (is(insn, 0x9f000000, 0x10000000) && !leads_to_computed_jump(code))
		return code->address + distance(insn);
	return 0;
}

/* A linker's stubs begin with an adrp to x16: a PLT entry, and a jump to a far function. */
static void read_stub(const struct insns *code, struct op_insn *out)
{
	struct op_a64_insn second = insn_at(code, 1), last = insn_at(code, 2);

	if (!completes(&second, OP_REG_X16))
		return;
	if (second.kind == OP_A64_LOAD && completes(&last, OP_REG_X16) && last.rd == OP_REG_X16)
		last = insn_at(code, insn_at(code, 3).kind == OP_A64_HINT ? 4 : 3);
	if (last.kind != OP_A64_JUMP_REGISTER || last.rn != second.rd)
		return;
	out->kind = second.kind == OP_A64_LOAD ? OP_INSN_JUMP_SLOT : OP_INSN_JUMP;
	out->target = out->refers_to;
}

static bool is_exclusive(const struct op_a64_insn *insn)
{
	return is(insn, 0x3f800000, 0x08000000);
}

/* A trap between an exclusive load and its store makes the store fail each time. */
static bool is_in_exclusive_sequence(const struct insns *code)
{
	for (size_t at = 0; at < EXCLUSIVE_MAX; at++) {
		struct op_a64_insn insn = insn_at(code, at);

		if (is_exclusive(&insn))
			return !at || !(insn.bits >> 22 & 1);
		if (op_a64_transfers(&insn) && insn.kind != OP_A64_BRANCH)
			break;
	}
	return false;
}

static bool is_landing(const struct op_a64_insn *insn)
{
	return is(insn, 0xffffff3f, 0xd503241f);
}

/* Of the hints, the kernel steps over nop, bti, xpaclri and those that sign an address. */
static bool is_steppable_hint(const struct op_a64_insn *insn)
{
	return insn->bits == 0xd503201f || is_landing(insn) || insn->bits == 0xd50320ff ||
	       is(insn, 0xffffffbf, 0xd503211f) || is(insn, 0xffffff9f, 0xd503231f);
}

/* The kernel simulates branches, adr and adrp, refuses a few others, and steps over the rest. */
static bool is_probeable(const struct insns *code, const struct op_a64_insn *insn)
{
	if (insn->kind == OP_A64_TRAP || is_literal_load(insn) || is_in_exclusive_sequence(code))
		return false;
	if (is(insn, 0xfffff01f, 0xd503201f))
		return is_steppable_hint(insn);
	return !is(insn, 0xfe000800, 0xd6000800) && /* a branch that authenticates, such as retaa */
	       !is(insn, 0xff000010, 0x54000010) && /* bc */
	       !is(insn, 0xff000000, 0xd4000000) && /* svc */
	       !is(insn, 0xfff00000, 0xd5100000) && !is(insn, 0xfff8f01f, 0xd500401f) && /* msr */
	       !is(insn, 0xffffffe0, 0xd53b4220) && /* a read of the interrupt masks */
	       !is(insn, 0x3b200c00, 0x19000400); /* one of the three steps of a copy or a fill */
}

/* Go loads the limit into x16, or into x1 before Go 1.18, and branches if sp is not above it. */
static bool checks_go_stack(const struct insns *code, const struct op_a64_insn *insn)
{
	struct op_a64_insn next = insn_at(code, 1);

	return (is(insn, 0xffdf001f, 0xeb10001f) || insn->bits == 0xeb01005f) &&
	       is(&next, 0xff00001f, 0x54000009);
}

static struct op_last_step last_step(const struct op_a64_insn *insn)
{
	bool adds = insn->kind == OP_A64_ADD && insn->rd == OP_REG_SP && insn->rn == OP_REG_SP;
	struct op_last_step step = { .pops = (int32_t)op_a64_stack_move(insn) };

	if (op_a64_transfers(insn) ||
	    (writes(insn, OP_REG_SP) && !adds && !(insn->writeback && insn->rn == OP_REG_SP)))
		return step;
	if (op_a64_moves(insn, OP_A64_LOAD, OP_REG_LINK) && !insn->imm)
		step.link_word = insn->rd == OP_REG_LINK ? 1 : 2;
	step.is_known = step.link_word || !writes(insn, OP_REG_LINK);
	return step;
}

static enum op_insn_kind kind_of(const struct op_a64_insn *insn)
{
	switch (insn->kind) {
	case OP_A64_CALL:
	case OP_A64_CALL_REGISTER:
		return OP_INSN_CALL;
	case OP_A64_BRANCH:
		return OP_INSN_BRANCH;
	case OP_A64_JUMP:
		return OP_INSN_JUMP;
	case OP_A64_JUMP_REGISTER:
		return OP_INSN_JUMP_COMPUTED;
	case OP_A64_RETURN:
		return OP_INSN_RETURN;
	case OP_A64_TRAP:
		return OP_INSN_TRAP;
	default:
		return is_landing(insn) ? OP_INSN_LANDING : OP_INSN_PLAIN;
	}
}

bool op_insn_decode(const uint8_t *bytes, size_t size, uint64_t address, unsigned int word_size,
		    struct op_insn *out)
{
	const struct insns code = { .bytes = bytes, .n = size / OP_A64_SIZE, .address = address };

	if (word_size != OP_A64_WORD || !code.n || address % OP_A64_SIZE)
		return false;

	const struct op_a64_insn insn = insn_at(&code, 0);

	*out = (struct op_insn){
		.kind = kind_of(&insn),
		.length = OP_A64_SIZE,
		.probeable = is_probeable(&code, &insn),
		.moves_stack = writes(&insn, OP_REG_SP),
		/* Zeroes are padding, and brk is how compilers trap. */
		.unlikely =
			insn.kind == OP_A64_TRAP && insn.bits && !is(&insn, 0xffe0001f, 0xd4200000),
		.checks_go_stack = checks_go_stack(&code, &insn),
		.refers_to = find_reference(&code, &insn),
		.as_last_step = last_step(&insn),
	};
	if (insn.kind == OP_A64_CALL || insn.kind == OP_A64_BRANCH || insn.kind == OP_A64_JUMP)
		out->target = address + (uint64_t)insn.imm;
	if (is_adrp(&insn) && insn.rd == OP_REG_X16)
		read_stub(&code, out);
	return true;
}

const char *op_why_unprobeable(unsigned int word_size)
{
	return word_size == OP_A64_WORD ? NULL : "the kernel has no probes for 32-bit Arm code";
}

/* glibc has no levels for arm64. */
const char *const *op_cpu_levels(unsigned int word_size)
{
	static const char *const none[] = { NULL };

	return none;
}

const char *const *op_library_directories(unsigned int word_size)
{
	static const char *const for_64_bit[] = { "lib/aarch64-linux-gnu", "lib64", "lib", NULL };
	static const char *const for_32_bit[] = { "lib/arm-linux-gnueabihf",
						  "lib/arm-linux-gnueabi", "lib", NULL };

	return word_size == 8 ? for_64_bit : for_32_bit;
}

const char *op_system_call_prefix(void)
{
	return "__arm64_sys_";
}
