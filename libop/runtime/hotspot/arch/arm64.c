// SPDX-License-Identifier: GPL-2.0-or-later
/* What HotSpot's code does on arm64. */
#include "libop/runtime/hotspot/run.h"

#include "libop/arch/arm64/writes.h"

enum {
	WORD = OP_A64_WORD,
	SIZE = OP_A64_SIZE,
	FIXED_WORDS = 10, /* of an interpreted frame, below its frame pointer */
	STALE_REACH = 32, /* instructions */
};

/* The JVM's uses of registers. */
enum {
	OWN_HANDLER = 0, /* of an exception, in the interpreter's present frame */
	CALLERS_HANDLER = 1,
	SCRATCH_2 = 9,
	METHOD = 12,
	OLD_SENDER_SP = OP_REG_X13, /* in Java 17 */
	SENDER_SP = OP_REG_X19,
	OPERANDS = OP_REG_X20,
};

#define ADD_SP_16 0x910043ffU
#define POP_X8_X12 0xa8c133e8U
#define MOV_X20_SP 0x910003f4U

const struct op_jvm_machine op_jvm_machine = {
	.bcp = OP_REG_X22,
	.thread = OP_REG_X28,
	.bcp_slot = -9,
	.clobbered = ((1ULL << OP_REG_X19) - 1) | 1ULL << OP_REG_LINK,
};

/* What cannot be read is 0, which is a trap. */
static uint32_t bits_at(const struct op_jvm *vm, const struct op_jvm_blob *blob, uint64_t pc)
{
	if (pc % SIZE || !op_jvm_within(blob->code, pc))
		return 0;
	return (uint32_t)op_jvm_fixed(vm, blob->since, pc, SIZE);
}

static bool decode(struct op_jvm *vm, const struct op_jvm_blob *blob, uint64_t pc,
		   struct op_a64_insn *insn)
{
	*insn = op_a64_decode(vm->work-- > 0 ? bits_at(vm, blob, pc) : 0);
	return insn->kind != OP_A64_TRAP;
}

bool op_jvm_decode(struct op_jvm *vm, const struct op_jvm_blob *blob, uint64_t pc,
		   struct op_jvm_insn *out)
{
	static const uint8_t kinds[OP_A64_TRAP] = {
		[OP_A64_CALL] = OP_JVM_INSN_CALL,
		[OP_A64_CALL_REGISTER] = OP_JVM_INSN_CALL,
		[OP_A64_BRANCH] = OP_JVM_INSN_BRANCH,
		[OP_A64_JUMP] = OP_JVM_INSN_JUMP,
		[OP_A64_JUMP_REGISTER] = OP_JVM_INSN_JUMP_COMPUTED,
		[OP_A64_RETURN] = OP_JVM_INSN_RETURN,
	};
	struct op_a64_insn insn;

	if (!decode(vm, blob, pc, &insn))
		return false;

	bool is_poll = (insn.bits & 0xfffffc1f) == 0xb940001f; /* ldr wzr, [xN] */

	*out = (struct op_jvm_insn){ .kind = is_poll ? OP_JVM_INSN_POLL : kinds[insn.kind],
				     .length = SIZE,
				     .distance = insn.imm - SIZE };
	return true;
}

bool op_jvm_follows_call(const struct op_jvm *vm, const struct op_jvm_blob *blob, uint64_t pc)
{
	struct op_a64_insn insn = op_a64_decode(bits_at(vm, blob, pc - SIZE));

	return op_a64_is_call(&insn);
}

struct op_jvm_rule op_jvm_frameless(void)
{
	return (struct op_jvm_rule){ .ip = op_jvm_in_register(OP_REG_LINK),
				     .sp = op_jvm_in_register(OP_REG_SP),
				     .fp = op_jvm_in_register(OP_REG_FP) };
}

/* For a call of C, two words may be pushed that the frame's size leaves out. */
struct op_jvm_rule op_jvm_rule_at_call(const struct op_jvm *vm, const struct op_jvm_blob *blob,
				       uint64_t pc)
{
	uint32_t next = bits_at(vm, blob, pc);
	bool has_pushed = next == ADD_SP_16 || next == POP_X8_X12;

	return op_jvm_rule_by_size(blob->frame_size + (has_pushed ? 2 * WORD : 0));
}

/* The interpreter makes room for the whole fixed part at once, and then fills it in. */
unsigned int op_jvm_words_built(const struct op_frame_regs *frame)
{
	return frame->interrupted && frame->fp - frame->sp == (uint64_t)FIXED_WORDS * WORD ?
		       FIXED_WORDS + 1 :
		       0;
}

/* A stub may jump to an exception's handler while the link register is that of its own last call. */
uint64_t op_jvm_stale_registers(struct op_jvm *vm, const struct op_jvm_blob *blob, uint64_t pc)
{
	struct op_a64_insn insn;

	if (blob->kind == OP_JVM_COMPILED)
		return 0;
	for (int i = 0; i < STALE_REACH && decode(vm, blob, pc -= SIZE, &insn); i++) {
		if (op_a64_is_call(&insn))
			return 1ULL << OP_REG_LINK;
		if (insn.kind > OP_A64_BRANCH || op_a64_writes(&insn, OP_REG_LINK))
			break;
	}
	return 0;
}

/* A constant is an offset from the zero register. */
static struct op_jvm_value get(const struct op_jvm_run *run, uint8_t reg)
{
	return reg < OP_REG_IP ? run->path.r[reg] : (struct op_jvm_value){ .reg = OP_A64_ZERO };
}

static void put(struct op_jvm_run *run, uint8_t reg, struct op_jvm_value value)
{
	if (reg < OP_REG_IP)
		run->path.r[reg] = value;
}

static struct op_jvm_value sum(struct op_jvm_run *run, uint8_t base, uint8_t index, int64_t scale)
{
	struct op_jvm_value by = get(run, index);

	return by.reg == OP_A64_ZERO ? op_jvm_plus(get(run, base), by.offsets[0] * scale) :
				       op_jvm_unknown(run);
}

/* Follows the instructions that the decoder only knows to write a register. */
static bool move_stack(struct op_jvm_run *run, const struct op_a64_insn *insn)
{
	/* How many vectors each kind of list has. */
	static const uint8_t lengths[16] = { 4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2 };
	uint8_t from = insn->rn, index = insn->bits >> 16 & 31;

	/* and sp, xN, #-16: the stack pointer of a caller is aligned already. */
	if ((insn->bits & 0xfffffc1f) == 0x927cec1f &&
	    (from == SCRATCH_2 || from == OLD_SENDER_SP || from == SENDER_SP || from == OPERANDS))
		put(run, OP_REG_SP, get(run, from));
	else if ((insn->bits & 0xbfa003e0) != 0x0c8003e0) /* a list of vectors at [sp], index */
		return false;
	else if (index != OP_REG_SP)
		put(run, OP_REG_SP, sum(run, OP_REG_SP, index, 1));
	else
		put(run, OP_REG_SP,
		    op_jvm_plus(get(run, OP_REG_SP), lengths[insn->bits >> 12 & 15] *
							     (insn->bits >> 30 & 1 ? 16L : 8L)));
	return true;
}

static void execute(struct op_jvm_run *run, const struct op_a64_insn *insn)
{
	struct op_jvm_value base = get(run, insn->rn), at = op_jvm_plus(base, insn->imm);

	if (move_stack(run, insn))
		return;
	if (insn->kind == OP_A64_ADD) {
		put(run, insn->rd, insn->imm == (int32_t)insn->imm ? at : op_jvm_unknown(run));
	} else if (insn->kind == OP_A64_ADD_SCALED) {
		put(run, insn->rd, sum(run, insn->rn, insn->rm, insn->imm));
	} else if (insn->kind == OP_A64_LOAD) {
		put(run, insn->rd, op_jvm_load(run, at));
		put(run, insn->rm, op_jvm_load(run, op_jvm_plus(at, WORD)));
	} else if (insn->kind == OP_A64_STORE) {
		op_jvm_store(run, at, get(run, insn->rd));
		if (insn->is_pair)
			op_jvm_store(run, op_jvm_plus(at, WORD), get(run, insn->rm));
	} else if (insn->kind == OP_A64_INSERT || insn->kind == OP_A64_XOR) {
		put(run, insn->rd, op_jvm_unknown(run));
	}
	if (insn->writeback)
		put(run, insn->rn, op_jvm_plus(base, insn->writeback));
	for (uint64_t left = insn->clobbers; left; left &= left - 1)
		put(run, __builtin_ctzll(left), op_jvm_unknown(run));
}

static enum op_jvm_outcome jump_in_interpreter(struct op_jvm_run *run, uint8_t to)
{
	struct op_a64_insn last =
		op_a64_decode(bits_at(run->vm, run->blob, run->path.pc - 2L * SIZE));
	bool is_from_table = (last.bits & 0xffe00c00) == 0xf8600800; /* ldr xT, [xN, index] */

	/* It goes to the next bytecode through a table, and to a callee through its Method. */
	if (to == OWN_HANDLER ||
	    (last.rd == to && (is_from_table || (last.kind == OP_A64_LOAD && last.rn == METHOD))))
		return op_jvm_conclude_interpreted(run);
	if (to == CALLERS_HANDLER)
		return op_jvm_conclude(run, op_jvm_frameless());
	/* The entries of Math's functions keep their return address in a preserved register. */
	return to >= OP_REG_X19 && to <= OP_REG_LINK ? op_jvm_conclude_popped(run, to) :
						       op_jvm_jump_away(run);
}

/* Compiled code has no tables of jumps, so there it is a jump that is too far for a direct one. */
static enum op_jvm_outcome jump_indirectly(struct op_jvm_run *run, uint8_t to)
{
	struct op_jvm_rule rule = op_jvm_frameless();

	if (run->blob->kind == OP_JVM_INTERPRETER)
		return jump_in_interpreter(run, to);
	if (run->blob->kind != OP_JVM_ADAPTERS ||
	    bits_at(run->vm, run->blob, run->path.pc - 3L * SIZE) != MOV_X20_SP)
		return op_jvm_jump_away(run);
	/* This enters the interpreter, which takes its caller's stack pointer in a register. */
	rule.sp = op_jvm_in_register(OP_REG_X0 +
				     (run->vm->version == 17 ? OLD_SENDER_SP : SENDER_SP));
	return op_jvm_conclude(run, rule);
}

static bool moves_slot(const struct op_a64_insn *insn, enum op_a64_kind kind, int64_t words)
{
	return insn->kind == kind && insn->rn == OP_REG_FP && insn->imm == words * WORD;
}

enum op_jvm_outcome op_jvm_advance(struct op_jvm_run *run)
{
	uint64_t pc = run->path.pc;
	struct op_a64_insn insn;

	if (!decode(run->vm, run->blob, pc, &insn))
		return OP_JVM_PATH_ENDS;
	run->path.pc += SIZE;
	if (op_a64_is_call(&insn))
		return op_jvm_call(run);
	if (insn.kind == OP_A64_RETURN)
		return insn.rn < OP_REG_SP ? op_jvm_conclude_popped(run, insn.rn) :
					     OP_JVM_PATH_ENDS;
	if (insn.kind == OP_A64_JUMP || insn.kind == OP_A64_BRANCH)
		return op_jvm_branch(run, pc + (uint64_t)insn.imm, insn.kind == OP_A64_JUMP);
	if (insn.kind == OP_A64_JUMP_REGISTER)
		return jump_indirectly(run, insn.rn);
	/* It is about to return, and takes its caller's stack pointer from the frame. */
	if (run->blob->kind == OP_JVM_INTERPRETER && moves_slot(&insn, OP_A64_LOAD, -1))
		return op_jvm_conclude_interpreted(run);
	/* A poll's handler is entered with no return address, and only now gets it from the thread. */
	if (run->blob->kind == OP_JVM_SAFEPOINT && moves_slot(&insn, OP_A64_STORE, 1))
		return OP_JVM_PATH_ENDS;
	execute(run, &insn);
	run->has_lost_sp |= !op_jvm_is_known(&run->path.r[OP_REG_SP]);
	return OP_JVM_GOES_ON;
}
