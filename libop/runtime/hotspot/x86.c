// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * HotSpot's code keeps to no convention in its prologues, epilogues, adapters and stubs, and has no
 * unwind tables. So it is run onwards here, on values that are terms of the present registers, until
 * it leaves its frame or comes to a point at which the JVM knows the frame.
 */
#include "libop/runtime/hotspot/rule.h"

#include "libop/arch/x86/decode.h"

enum {
	WORD = sizeof(uint64_t),
	/* The slots of an interpreted frame, in words from its frame pointer. */
	SLOT_SENDER_SP = -1,
	SLOT_METHOD = -3,
	SLOT_BCP = -8,
	FIXED_WORDS = 9,

	STORES_MAX = 24,
	FORKS_MAX = 12,
	TARGETS_MAX = 128,
	/* In instructions. A stub that hashes is one long unrolled loop. */
	METHOD_STEPS = 200,
	STUB_STEPS = 4000,
	NEAR_STEPS = 400,
	DETOUR_STEPS = 24,
};

const enum op_reg op_jvm_bcp_register = OP_REG_R13;

static const struct op_jvm_value no_value = { .reg = UINT16_MAX };

struct jvm_store {
	struct op_jvm_value address, value;
};

struct jvm_path {
	uint64_t pc;
	struct op_jvm_value r[OP_REG_IP];
	struct jvm_store stores[STORES_MAX];
	unsigned int n_stores;
};

struct jvm_run {
	struct op_jvm *vm;
	struct op_jvm_blob *blob;
	struct op_x86_insn insn;
	struct jvm_path path, forks[FORKS_MAX];
	uint64_t targets[TARGETS_MAX];
	unsigned int n_forks, n_targets;
	uint16_t last_unknown;
	int32_t pushed; /* the most bytes that any path had popped when it jumped */
	struct op_jvm_rule rule;
	struct op_jvm_activation activation;
	bool has_rule; /* it may be that of a jump to other code, which a better one replaces */
};

enum jvm_outcome {
	GOES_ON,
	PATH_ENDS,
	FOUND
};

static struct op_jvm_value in_register(enum op_reg reg)
{
	return (struct op_jvm_value){ .reg = reg };
}

static struct op_jvm_value plus(struct op_jvm_value value, int64_t offset)
{
	value.offsets[value.loads] =
		(int32_t)((uint32_t)value.offsets[value.loads] + (uint32_t)offset);
	return value;
}

static struct op_jvm_value word_at(struct op_jvm_value address)
{
	address.loads++;
	return address;
}

static struct op_jvm_value slot_of(enum op_reg reg, int64_t words)
{
	return word_at(plus(in_register(reg), words * WORD));
}

struct op_jvm_rule op_jvm_rule_by_size(uint32_t size)
{
	return (struct op_jvm_rule){ .ip = slot_of(OP_REG_SP, (int64_t)size / WORD - 1),
				     .sp = plus(in_register(OP_REG_SP), size),
				     .fp = slot_of(OP_REG_SP, (int64_t)size / WORD - 2) };
}

struct op_jvm_rule op_jvm_rule_by_frame_pointer(void)
{
	return (struct op_jvm_rule){ .ip = slot_of(OP_REG_BP, 1),
				     .sp = plus(in_register(OP_REG_BP), 2L * WORD),
				     .fp = slot_of(OP_REG_BP, 0) };
}

struct op_jvm_rule op_jvm_rule_of_interpreter(struct op_jvm_activation *activation)
{
	struct op_jvm_rule rule = op_jvm_rule_by_frame_pointer();

	/* The callee's locals lie between, so the frame keeps its caller's stack pointer. */
	rule.sp = slot_of(OP_REG_BP, SLOT_SENDER_SP);
	activation->method = slot_of(OP_REG_BP, SLOT_METHOD);
	activation->bcp = slot_of(OP_REG_BP, SLOT_BCP);
	return rule;
}

unsigned int op_jvm_words_built(const struct op_frame_regs *frame)
{
	uint64_t below = frame->fp - frame->sp;

	return frame->interrupted && below < (uint64_t)FIXED_WORDS * WORD ?
		       (unsigned int)below / WORD + 1 :
		       0;
}

static struct op_jvm_value unknown(struct jvm_run *run)
{
	return in_register(++run->last_unknown);
}

static struct jvm_store *find_store(struct jvm_path *path, const struct op_jvm_value *address)
{
	for (unsigned int i = 0; i < path->n_stores; i++)
		if (!memcmp(&path->stores[i].address, address, sizeof(*address)))
			return &path->stores[i];
	return NULL;
}

static struct op_jvm_value load(struct jvm_run *run, struct op_jvm_value address)
{
	const struct jvm_store *found = find_store(&run->path, &address);

	if (found)
		return found->value;
	/* R15 points at the thread. Neither that nor what is below the stack pointer was copied. */
	if (!op_jvm_is_known(&address) || address.loads == OP_JVM_LOADS_MAX ||
	    address.reg == OP_REG_R15 ||
	    (address.reg == OP_REG_SP && !address.loads && address.offsets[0] < 0))
		return unknown(run);
	return word_at(address);
}

/* The first stores of a path are those that build a frame, so later ones may be dropped. */
static void store(struct jvm_run *run, struct op_jvm_value address, struct op_jvm_value value)
{
	struct jvm_path *path = &run->path;
	struct jvm_store *found = find_store(path, &address);

	if (found)
		found->value = value;
	else if (op_jvm_is_known(&value) && path->n_stores < STORES_MAX)
		path->stores[path->n_stores++] = (struct jvm_store){ address, value };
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

static struct op_jvm_value address_of(struct jvm_run *run, const ZydisDecodedOperand *operand)
{
	enum op_reg base = general(operand->mem.base);

	if (base == OP_REG_IP || operand->mem.index != ZYDIS_REGISTER_NONE)
		return unknown(run);
	return plus(run->path.r[base], operand->mem.disp.value);
}

static struct op_jvm_value get(struct jvm_run *run, const ZydisDecodedOperand *operand)
{
	if (operand->size == 64 && operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return load(run, address_of(run, operand));
	if (operand->size == 64 && operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	    general(operand->reg.value) != OP_REG_IP)
		return run->path.r[general(operand->reg.value)];
	return unknown(run);
}

static void put(struct jvm_run *run, const ZydisDecodedOperand *operand, struct op_jvm_value value)
{
	if (operand->size != 64)
		value = unknown(run);
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		store(run, address_of(run, operand), value);
	else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		 general(operand->reg.value) != OP_REG_IP)
		run->path.r[general(operand->reg.value)] = value;
}

static void push(struct jvm_run *run, struct op_jvm_value value)
{
	struct op_jvm_value *sp = &run->path.r[OP_REG_SP];

	*sp = plus(*sp, -WORD);
	store(run, *sp, value);
}

static struct op_jvm_value pop(struct jvm_run *run)
{
	struct op_jvm_value *sp = &run->path.r[OP_REG_SP], value = load(run, *sp);

	*sp = plus(*sp, WORD);
	return value;
}

static void execute(struct jvm_run *run)
{
	const ZydisDecodedOperand *a = &run->insn.operands[0], *b = &run->insn.operands[1];
	ZydisMnemonic mnemonic = run->insn.info.mnemonic;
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
		    plus(get(run, a),
			 mnemonic == ZYDIS_MNEMONIC_ADD ? b->imm.value.s : -b->imm.value.s));
	} else {
		for (uint8_t i = 0; i < run->insn.info.operand_count; i++)
			if (a[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
				put(run, &a[i], unknown(run));
	}
}

/* Puts @value, which is in terms of the registers on the path, in terms of the first ones. */
static struct op_jvm_value resolve(struct jvm_run *run, struct op_jvm_value value)
{
	struct op_jvm_value result = plus(run->path.r[value.reg], value.offsets[0]);

	for (unsigned int i = 1; i <= value.loads; i++)
		result = plus(load(run, result), value.offsets[i]);
	return result;
}

/* Takes @rule as the one that holds where the path is. */
static enum jvm_outcome conclude(struct jvm_run *run, struct op_jvm_rule rule)
{
	rule = (struct op_jvm_rule){ resolve(run, rule.ip), resolve(run, rule.sp),
				     resolve(run, rule.fp) };
	if (!op_jvm_is_known(&rule.ip) || !op_jvm_is_known(&rule.fp))
		return PATH_ENDS;
	run->rule = rule;
	run->has_rule = true;
	return FOUND;
}

static struct op_jvm_rule frameless(void)
{
	struct op_jvm_rule rule = op_jvm_rule_by_size(WORD);

	rule.fp = in_register(OP_REG_BP);
	return rule;
}

static enum jvm_outcome conclude_interpreted(struct jvm_run *run)
{
	struct op_jvm_activation slots;

	if (conclude(run, op_jvm_rule_of_interpreter(&slots)) != FOUND)
		return PATH_ENDS;
	run->activation.method = resolve(run, slots.method);
	run->activation.bcp = resolve(run, slots.bcp);
	return FOUND;
}

static enum jvm_outcome conclude_whole(struct jvm_run *run)
{
	return conclude(run, op_jvm_rule_by_size(run->blob->frame_size));
}

static enum jvm_outcome jump_away(struct jvm_run *run)
{
	if (!run->has_rule)
		conclude(run, frameless());
	return PATH_ENDS;
}

/* The frame is gone, and @reg has its return address. */
static enum jvm_outcome conclude_popped(struct jvm_run *run, enum op_reg reg)
{
	return conclude(run, (struct op_jvm_rule){ in_register(reg), in_register(OP_REG_SP),
						   in_register(OP_REG_BP) });
}

static enum jvm_outcome jump_in_interpreter(struct jvm_run *run, const ZydisDecodedOperand *to)
{
	/* It goes to the next bytecode through a table, and to a callee through its Method. */
	if (to->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return to->mem.index != ZYDIS_REGISTER_NONE || to->mem.base == ZYDIS_REGISTER_RBX ?
			       conclude_interpreted(run) :
			       jump_away(run);

	enum op_reg reg = general(to->reg.value);

	if (reg != OP_REG_IP && conclude_popped(run, reg) == FOUND)
		return FOUND;
	/* What is left is the jump to a handler in this frame, which the JVM has looked up. */
	return reg == OP_REG_AX ? conclude_interpreted(run) : PATH_ENDS;
}

static enum jvm_outcome jump_indirectly(struct jvm_run *run)
{
	const ZydisDecodedOperand *to = &run->insn.operands[0];
	enum op_reg reg =
		to->type == ZYDIS_OPERAND_TYPE_REGISTER ? general(to->reg.value) : OP_REG_IP;
	struct op_jvm_rule rule = frameless();

	if (run->blob->kind == OP_JVM_COMPILED)
		return conclude_whole(run);
	/* An exception goes to the caller's handler, with the return address in RDX. */
	if (reg == OP_REG_BX)
		return conclude_popped(run, OP_REG_DX);
	if (run->blob->kind == OP_JVM_INTERPRETER)
		return jump_in_interpreter(run, to);
	if (run->blob->kind != OP_JVM_ADAPTERS || reg != OP_REG_CX)
		return jump_away(run);
	/* This enters the interpreter, which takes its caller's stack pointer in R13. */
	rule.sp = in_register(OP_REG_R13);
	return conclude(run, rule);
}

static void clobber(struct jvm_run *run)
{
	static const uint8_t clobbered[] = { OP_REG_AX, OP_REG_CX, OP_REG_DX,  OP_REG_SI, OP_REG_DI,
					     OP_REG_R8, OP_REG_R9, OP_REG_R10, OP_REG_R11 };

	for (size_t i = 0; i < sizeof(clobbered); i++)
		run->path.r[clobbered[i]] = unknown(run);
}

static enum jvm_outcome call(struct jvm_run *run)
{
	if ((run->blob->is_whole_at_calls || op_jvm_scope_at(run->vm, run->blob, run->path.pc)) &&
	    conclude_whole(run) == FOUND)
		return FOUND;
	clobber(run);
	return GOES_ON;
}

static bool is_new_target(struct jvm_run *run, uint64_t target)
{
	for (unsigned int i = 0; i < run->n_targets; i++)
		if (run->targets[i] == target)
			return false;
	if (run->n_targets == TARGETS_MAX)
		return false;
	run->targets[run->n_targets++] = target;
	return true;
}

static enum jvm_outcome branch(struct jvm_run *run, bool is_taken)
{
	uint64_t target = run->path.pc + run->insn.info.raw.imm[0].value.u;

	if (!op_jvm_within(run->blob->code, target))
		return is_taken ? jump_away(run) : GOES_ON;
	if (is_taken) {
		const struct op_jvm_value *sp = &run->path.r[OP_REG_SP];

		if (sp->reg == OP_REG_SP && !sp->loads)
			run->pushed = op_max(run->pushed, sp->offsets[0]);
		run->path.pc = target;
		return is_new_target(run, target) ? GOES_ON : PATH_ENDS;
	}
	if (run->n_forks < FORKS_MAX && is_new_target(run, target)) {
		run->forks[run->n_forks] = run->path;
		run->forks[run->n_forks++].pc = target;
	}
	return GOES_ON;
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

static enum jvm_outcome advance(struct jvm_run *run)
{
	struct op_x86_insn *insn = &run->insn;

	if (run->path.pc == run->blob->body)
		return conclude_whole(run);
	if (!decode(run->vm, run->blob, run->path.pc, insn) ||
	    !op_x86_decode_operands(insn, insn->info.operand_count))
		return PATH_ENDS;
	run->path.pc += insn->info.length;
	/* The interpreter's own subroutines return within a frame. */
	if (run->blob->kind == OP_JVM_INTERPRETER && (insn->info.mnemonic == ZYDIS_MNEMONIC_LEAVE ||
						      insn->info.mnemonic == ZYDIS_MNEMONIC_RET))
		return conclude_interpreted(run);
	if (insn->info.mnemonic == ZYDIS_MNEMONIC_RET)
		return conclude(run, frameless());
	if (insn->info.mnemonic == ZYDIS_MNEMONIC_CALL)
		return call(run);
	if (op_x86_is_direct(insn))
		return branch(run, insn->info.mnemonic == ZYDIS_MNEMONIC_JMP);
	if (insn->info.mnemonic == ZYDIS_MNEMONIC_JMP)
		return jump_indirectly(run);
	execute(run);
	return GOES_ON;
}

bool op_jvm_derive_rule(struct op_jvm *vm, struct op_jvm_blob *blob,
			const struct op_frame_regs *frame, struct op_jvm_rule *out,
			struct op_jvm_activation *activation)
{
	unsigned int built = blob->kind == OP_JVM_INTERPRETER ? op_jvm_words_built(frame) : 0;
	bool is_compiled = blob->kind == OP_JVM_COMPILED;
	enum jvm_outcome outcome = GOES_ON;
	struct jvm_run run;

	run.vm = vm;
	run.blob = blob;
	run.n_forks = run.n_targets = run.path.n_stores = 0;
	run.last_unknown = OP_REG_COUNT;
	run.has_rule = false;
	run.pushed = 0;
	run.activation = (struct op_jvm_activation){ no_value, no_value };
	run.path.pc = frame->ip;
	for (enum op_reg reg = 0; reg < OP_REG_IP; reg++)
		run.path.r[reg] = in_register(reg);
	if (!frame->interrupted)
		clobber(&run);
	/* What is pushed from here on is read back through the frame pointer. */
	if (built)
		run.path.r[OP_REG_BP] = plus(in_register(OP_REG_SP), (built - 1L) * WORD);
	for (int steps = is_compiled ? METHOD_STEPS : STUB_STEPS; steps && vm->work > 0; steps--) {
		outcome = advance(&run);
		if (outcome == FOUND || (outcome == PATH_ENDS && !run.n_forks))
			break;
		if (outcome == PATH_ENDS)
			run.path = run.forks[--run.n_forks];
	}
	/* An epilogue is short, and a barrier's slow path soon jumps back to the method's body. */
	if (is_compiled && !run.has_rule && frame->ip >= blob->body &&
	    !op_remote_is_gone(vm->memory)) {
		run.rule = op_jvm_rule_by_size(blob->frame_size + run.pushed);
		run.has_rule = true;
	}
	if (!run.has_rule)
		return false;
	*out = run.rule;
	*activation = run.activation;
	return true;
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

/* Returns the scope of the call that comes straight after @pc, as on the way to a trap. */
static uint32_t scope_of_detour(struct op_jvm *vm, struct op_jvm_blob *blob, uint64_t pc)
{
	struct op_x86_insn insn;

	for (int i = 0; i < DETOUR_STEPS && decode(vm, blob, pc, &insn); i++) {
		pc += insn.info.length;
		if (insn.info.mnemonic == ZYDIS_MNEMONIC_CALL)
			return op_jvm_scope_at(vm, blob, pc);
		if (insn.info.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE)
			break;
	}
	return 0;
}

/* Whether the code at @pc soon comes to @loop, and passes no other poll on the way. */
static bool leads_to(struct op_jvm *vm, struct op_jvm_blob *blob, uint64_t pc,
		     struct op_jvm_range loop)
{
	uint64_t fork = 0;
	struct op_x86_insn insn;

	for (int i = 0, begun = 0; pc && i < 3 * DETOUR_STEPS && !op_jvm_within(loop, pc); i++) {
		if (i == begun + DETOUR_STEPS || !decode(vm, blob, pc, &insn) ||
		    insn.info.mnemonic == ZYDIS_MNEMONIC_CALL ||
		    insn.info.mnemonic == ZYDIS_MNEMONIC_RET ||
		    (i && insn.info.mnemonic == ZYDIS_MNEMONIC_TEST &&
		     op_jvm_scope_at(vm, blob, pc))) {
			pc = fork;
			fork = 0;
			begun = i;
			continue;
		}
		pc += insn.info.length;
		if (!op_x86_is_direct(&insn))
			continue;

		uint64_t target = pc + insn.info.raw.imm[0].value.u;

		if (insn.info.mnemonic == ZYDIS_MNEMONIC_JMP || op_jvm_within(loop, target))
			pc = target;
		else if (!fork)
			fork = target;
	}
	return op_jvm_within(loop, pc);
}

/*
 * Unless the JVM runs with DebugNonSafepoints, only calls, polls and traps have a PcDesc. The next
 * one by address may belong to any part of the method, so this takes the next one that the code
 * comes to or passes. What follows a loop says nothing about it, unless it leads back there.
 */
uint32_t op_jvm_scope_near(struct op_jvm *vm, struct op_jvm_blob *blob, uint64_t pc, bool *loops)
{
	struct op_jvm_range loop = { 0 }; /* the innermost one around the instruction */
	uint64_t at = pc, turned = 0; /* the last branch by which it went round a loop */
	bool has_left = false, has_jumped = false;
	struct op_x86_insn insn;

	for (int i = 0; i < NEAR_STEPS && decode(vm, blob, at, &insn); i++) {
		/* The PcDesc at the target of a jump is that of the call before it, or of a poll. */
		bool is_own = !has_jumped || insn.info.mnemonic == ZYDIS_MNEMONIC_TEST;
		uint32_t scope = is_own ? op_jvm_scope_at(vm, blob, at) : 0;

		if (scope)
			return !has_left || leads_to(vm, blob, at, loop) ? scope : 0;

		bool is_jump = insn.info.mnemonic == ZYDIS_MNEMONIC_JMP;

		*loops |= has_left || (i && at == pc);
		at += insn.info.length;
		has_jumped = false;
		if (insn.info.mnemonic == ZYDIS_MNEMONIC_RET ||
		    (is_jump && !op_x86_is_direct(&insn)))
			break;
		if (insn.info.mnemonic == ZYDIS_MNEMONIC_CALL || !op_x86_is_direct(&insn))
			continue;

		uint64_t target = at + insn.info.raw.imm[0].value.u;

		if (!is_jump && !has_left && (scope = scope_of_detour(vm, blob, target)))
			return scope;
		if (!is_jump && at == turned) {
			has_left = true;
		} else if (is_jump || (target <= pc && at > pc && !turned)) {
			if (!is_jump) {
				loop = (struct op_jvm_range){ target, at };
				turned = at;
			}
			at = target;
			has_jumped = true;
		}
	}
	return 0;
}
