// SPDX-License-Identifier: GPL-2.0-or-later
/* What HotSpot's code does on x86-64. */
#include "libop/runtime/hotspot/run.h"

#include "libop/arch/x86/decode.h"

enum {
	WORD = sizeof(uint64_t),
	FIXED_WORDS = 9, /* of an interpreted frame, below its frame pointer */
};

const struct op_jvm_machine op_jvm_machine = {
	.bcp = OP_REG_R13,
	.thread = OP_REG_R15,
	.bcp_slot = -8,
	.clobbered = 1 << OP_REG_AX | 1 << OP_REG_CX | 1 << OP_REG_DX | 1 << OP_REG_SI |
		     1 << OP_REG_DI | 1 << OP_REG_R8 | 1 << OP_REG_R9 | 1 << OP_REG_R10 |
		     1 << OP_REG_R11,
};

unsigned int op_jvm_words_built(const struct op_frame_regs *frame)
{
	uint64_t below = frame->fp - frame->sp;

	return frame->interrupted && below < (uint64_t)FIXED_WORDS * WORD ?
		       (unsigned int)below / WORD + 1 :
		       0;
}

/* Returns the general register of which @reg is part, or OP_REG_IP for any other. */
static enum op_reg general(ZydisRegister reg)
{
	static const uint8_t order[] = { OP_REG_AX, OP_REG_CX, OP_REG_DX, OP_REG_BX,
					 OP_REG_SP, OP_REG_BP, OP_REG_SI, OP_REG_DI };
	unsigned int n = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg) -
			 ZYDIS_REGISTER_RAX;

	return n < OP_ARRAY_SIZE(order) ? order[n] : n < OP_REG_IP ? n : OP_REG_IP;
}

static struct op_jvm_value address_of(struct op_jvm_run *run, const ZydisDecodedOperand *operand)
{
	enum op_reg base = general(operand->mem.base);

	if (base == OP_REG_IP || operand->mem.index != ZYDIS_REGISTER_NONE)
		return op_jvm_unknown(run);
	return op_jvm_plus(run->path.r[base], operand->mem.disp.value);
}

static struct op_jvm_value get(struct op_jvm_run *run, const ZydisDecodedOperand *operand)
{
	if (operand->size == 64 && operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return op_jvm_load(run, address_of(run, operand));
	if (operand->size == 64 && operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	    general(operand->reg.value) != OP_REG_IP)
		return run->path.r[general(operand->reg.value)];
	return op_jvm_unknown(run);
}

static void put(struct op_jvm_run *run, const ZydisDecodedOperand *operand,
		struct op_jvm_value value)
{
	if (operand->size != 64)
		value = op_jvm_unknown(run);
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		op_jvm_store(run, address_of(run, operand), value);
	else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		 general(operand->reg.value) != OP_REG_IP)
		run->path.r[general(operand->reg.value)] = value;
}

static void push(struct op_jvm_run *run, struct op_jvm_value value)
{
	struct op_jvm_value *sp = &run->path.r[OP_REG_SP];

	*sp = op_jvm_plus(*sp, -WORD);
	op_jvm_store(run, *sp, value);
}

static struct op_jvm_value pop(struct op_jvm_run *run)
{
	struct op_jvm_value *sp = &run->path.r[OP_REG_SP], value = op_jvm_load(run, *sp);

	*sp = op_jvm_plus(*sp, WORD);
	return value;
}

static void execute(struct op_jvm_run *run, const struct op_x86_insn *insn)
{
	const ZydisDecodedOperand *a = &insn->operands[0], *b = &insn->operands[1];
	ZydisMnemonic mnemonic = insn->info.mnemonic;
	struct op_jvm_value *r = run->path.r;

	if (mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_PUSHFQ) {
		push(run, get(run, a));
	} else if (mnemonic == ZYDIS_MNEMONIC_POP) {
		put(run, a, pop(run));
	} else if (mnemonic == ZYDIS_MNEMONIC_POPFQ) {
		pop(run);
	} else if (mnemonic == ZYDIS_MNEMONIC_LEAVE) {
		r[OP_REG_SP] = r[OP_REG_BP];
		r[OP_REG_BP] = pop(run);
	} else if (mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_LEA) {
		put(run, a, mnemonic == ZYDIS_MNEMONIC_MOV ? get(run, b) : address_of(run, b));
	} else if ((mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) &&
		   a->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		   b->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		put(run, a,
		    op_jvm_plus(get(run, a),
				mnemonic == ZYDIS_MNEMONIC_ADD ? b->imm.value.s : -b->imm.value.s));
	} else {
		for (uint8_t i = 0; i < insn->info.operand_count; i++)
			if (a[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
				put(run, &a[i], op_jvm_unknown(run));
	}
}

struct op_jvm_rule op_jvm_frameless(void)
{
	struct op_jvm_rule rule = op_jvm_rule_by_size(WORD);

	rule.fp = op_jvm_in_register(OP_REG_BP);
	return rule;
}

static enum op_jvm_outcome jump_in_interpreter(struct op_jvm_run *run,
					       const ZydisDecodedOperand *to)
{
	/* It goes to the next bytecode through a table, and to a callee through its Method. */
	if (to->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return to->mem.index != ZYDIS_REGISTER_NONE || to->mem.base == ZYDIS_REGISTER_RBX ?
			       op_jvm_conclude_interpreted(run) :
			       op_jvm_jump_away(run);

	enum op_reg reg = general(to->reg.value);

	if (reg != OP_REG_IP && op_jvm_conclude_popped(run, reg) == OP_JVM_FOUND)
		return OP_JVM_FOUND;
	/* What is left is the jump to a handler in this frame, which the JVM has looked up. */
	return reg == OP_REG_AX ? op_jvm_conclude_interpreted(run) : OP_JVM_PATH_ENDS;
}

static enum op_jvm_outcome jump_indirectly(struct op_jvm_run *run, const ZydisDecodedOperand *to)
{
	enum op_reg reg =
		to->type == ZYDIS_OPERAND_TYPE_REGISTER ? general(to->reg.value) : OP_REG_IP;
	struct op_jvm_rule rule = op_jvm_frameless();

	if (run->blob->kind == OP_JVM_COMPILED)
		return op_jvm_conclude_whole(run);
	/* An exception goes to the caller's handler, with the return address in RDX. */
	if (reg == OP_REG_BX)
		return op_jvm_conclude_popped(run, OP_REG_DX);
	if (run->blob->kind == OP_JVM_INTERPRETER)
		return jump_in_interpreter(run, to);
	if (run->blob->kind != OP_JVM_ADAPTERS || reg != OP_REG_CX)
		return op_jvm_jump_away(run);
	/* This enters the interpreter, which takes its caller's stack pointer in R13. */
	rule.sp = op_jvm_in_register(OP_REG_R13);
	return op_jvm_conclude(run, rule);
}

static bool decode(struct op_jvm *vm, const struct op_jvm_blob *blob, uint64_t pc,
		   struct op_x86_insn *insn)
{
	uint8_t bytes[OP_INSN_MAX];
	size_t size = op_min(sizeof(bytes), (size_t)(blob->code.end - pc));

	return vm->work-- > 0 && op_jvm_within(blob->code, pc) &&
	       op_remote_read_since(vm->memory, blob->since, pc, bytes, size) &&
	       op_x86_decode(bytes, size, WORD, insn) && !op_x86_is_trap(insn);
}

bool op_jvm_decode(struct op_jvm *vm, const struct op_jvm_blob *blob, uint64_t pc,
		   struct op_jvm_insn *out)
{
	struct op_x86_insn insn;

	if (!decode(vm, blob, pc, &insn))
		return false;
	out->length = insn.info.length;
	out->distance = insn.info.raw.imm[0].value.s;
	switch (insn.info.mnemonic) {
	case ZYDIS_MNEMONIC_TEST:
		out->kind = OP_JVM_INSN_POLL;
		break;
	case ZYDIS_MNEMONIC_CALL:
		out->kind = OP_JVM_INSN_CALL;
		break;
	case ZYDIS_MNEMONIC_RET:
		out->kind = OP_JVM_INSN_RETURN;
		break;
	case ZYDIS_MNEMONIC_JMP:
		out->kind = op_x86_is_direct(&insn) ? OP_JVM_INSN_JUMP : OP_JVM_INSN_JUMP_COMPUTED;
		break;
	default:
		out->kind = op_x86_is_direct(&insn) ? OP_JVM_INSN_BRANCH : OP_JVM_INSN_PLAIN;
	}
	return true;
}

enum op_jvm_outcome op_jvm_advance(struct op_jvm_run *run)
{
	struct op_x86_insn decoded, *insn = &decoded;

	if (!decode(run->vm, run->blob, run->path.pc, insn) ||
	    !op_x86_decode_operands(insn, insn->info.operand_count))
		return OP_JVM_PATH_ENDS;
	run->path.pc += insn->info.length;
	/* The interpreter's own subroutines return within a frame. */
	if (run->blob->kind == OP_JVM_INTERPRETER && (insn->info.mnemonic == ZYDIS_MNEMONIC_LEAVE ||
						      insn->info.mnemonic == ZYDIS_MNEMONIC_RET))
		return op_jvm_conclude_interpreted(run);
	if (insn->info.mnemonic == ZYDIS_MNEMONIC_RET)
		return op_jvm_conclude(run, op_jvm_frameless());
	if (insn->info.mnemonic == ZYDIS_MNEMONIC_CALL)
		return op_jvm_call(run);
	if (op_x86_is_direct(insn))
		return op_jvm_branch(run, run->path.pc + insn->info.raw.imm[0].value.u,
				     insn->info.mnemonic == ZYDIS_MNEMONIC_JMP);
	if (insn->info.mnemonic == ZYDIS_MNEMONIC_JMP)
		return jump_indirectly(run, &insn->operands[0]);
	execute(run, insn);
	return OP_JVM_GOES_ON;
}

bool op_jvm_follows_call(const struct op_jvm *vm, const struct op_jvm_blob *blob, uint64_t pc)
{
	uint8_t bytes[OP_X86_CALL_SIZE];

	/* HotSpot calls directly, through a register, or through a field of a Method. */
	return op_remote_read_since(vm->memory, blob->since, pc - sizeof(bytes), bytes,
				    sizeof(bytes)) &&
	       (bytes[0] == OP_X86_CALL || (bytes[3] == 0xff && (bytes[4] & 0xf8) == 0xd0) ||
		(bytes[2] == 0xff && (bytes[3] & 0xf8) == 0x50));
}

struct op_jvm_rule op_jvm_rule_at_call(const struct op_jvm *vm, const struct op_jvm_blob *blob,
				       uint64_t pc)
{
	return op_jvm_rule_by_size(blob->frame_size);
}

uint64_t op_jvm_stale_registers(struct op_jvm *vm, const struct op_jvm_blob *blob, uint64_t pc)
{
	return 0;
}
