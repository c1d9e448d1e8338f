// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The thread pointer is tpidr_el0. The C library's descriptor of the thread lies below it, and the
 * variables lie above it, after two words. This evaluates the instructions of each TLS model, and
 * of what the linker relaxes it to.
 */
#include "libop/arch/thread_local.h"

#include "libop/arch/arm64/encoding.h"
#include "libop/arch/arm64/writes.h"
#include "libop/arch/tls_value.h"

enum {
	WORD = OP_A64_WORD,
	TCB_BYTES = 2 * WORD,
	/* No object is at so low an address, and no program has so many bytes of variables. */
	STATIC_BYTES_MAX = 4 << 20,
	DESCRIPTOR_MAX = 2560,
	/* From glibc's list of robust futexes to the end of the keys, which may hold anything. */
	KEYS_END = 0x330,
	ALIGNMENT_MAX = 4096,
};

/* The descriptor has 0x740 bytes in glibc 2.36 to 2.41, and the first key's value is at 0x118. */
const struct op_thread_layout op_thread_layout = {
	.dtv = 0,
	.id_below_max = DESCRIPTOR_MAX,
	.first_key = 0x118 - 0x740,
};

bool op_is_static_tls_offset(int64_t offset)
{
	return offset >= TCB_BYTES && offset < STATIC_BYTES_MAX;
}

/* The thread pointer leads to the vector of blocks, the first of which comes just after it. */
uint64_t op_find_thread_pointer(uint64_t robust_list, struct op_file_reader memory)
{
	uint64_t start = (robust_list + KEYS_END) & -(uint64_t)TCB_BYTES, tcb[2], block;

	for (uint64_t at = start; robust_list && at - robust_list < DESCRIPTOR_MAX; at += TCB_BYTES)
		if (memory.read(memory.data, at, tcb, sizeof(tcb)) == sizeof(tcb) && tcb[0] &&
		    tcb[0] % TCB_BYTES == 0 && !tcb[1] &&
		    memory.read(memory.data, tcb[0] + 2L * WORD, &block, WORD) == WORD &&
		    block - at >= TCB_BYTES && block - at <= ALIGNMENT_MAX)
			return at;
	return 0;
}

struct tls_registers {
	struct op_tls_value r[OP_A64_ZERO + 1];
};

static struct op_tls_value plus(struct op_tls_value value, struct op_tls_value more)
{
	op_tls_add(&value, &more);
	return value;
}

static bool is_variable(const struct op_tls_value *at)
{
	return at->is_known && (at->place.module_slot ||
				(at->has_thread && (at->place.offset_slot ||
						    op_is_static_tls_offset(at->place.offset))));
}

/* Whether it loads 64 bits, and from where. */
static bool loads(const struct tls_registers *all, const struct op_a64_insn *insn,
		  struct op_tls_value *at)
{
	bool is_indexed = (insn->bits & 0xffe0fc00) == 0xf8606800; /* ldr xT, [xN, xM] */

	*at = plus(all->r[insn->rn], is_indexed ? all->r[insn->bits >> 16 & 31] :
						  op_tls_constant((uint64_t)insn->imm));
	return is_indexed || insn->kind == OP_A64_LOAD;
}

static struct op_tls_value result_of(const struct tls_registers *all,
				     const struct op_a64_insn *insn, uint64_t address)
{
	struct op_tls_value at, old = all->r[insn->rd];

	if ((insn->bits & ~31U) == 0xd53bd040) /* mrs xT, tpidr_el0 */
		return (struct op_tls_value){ .is_known = true, .has_thread = true };
	if (op_a64_is_adrp(insn->bits))
		return op_tls_constant(op_a64_page(insn->bits, address));
	if (insn->kind == OP_A64_ADD)
		return plus(all->r[insn->rn], op_tls_constant((uint64_t)insn->imm));
	if ((insn->bits & 0xffe0fc00) == 0x8b000000) /* add xD, xN, xM */
		return plus(all->r[insn->rn], all->r[insn->rm]);
	if (insn->kind == OP_A64_INSERT && op_tls_is_constant(&old))
		return op_tls_constant(((uint64_t)old.place.offset & ~(0xffffULL << insn->rm)) |
				       (uint64_t)insn->imm << insn->rm);
	if (loads(all, insn, &at) && !insn->is_pair && op_tls_is_constant(&at))
		return (struct op_tls_value){ .is_known = true,
					      .place.offset_slot = (uint64_t)at.place.offset };
	return (struct op_tls_value){ 0 };
}

bool op_thread_local_in(const uint8_t *code, size_t size, uint64_t address,
			struct op_thread_local *out)
{
	struct tls_registers all = { .r[OP_A64_ZERO].is_known = true };
	struct op_tls_value *x0 = &all.r[OP_REG_X0];

	for (size_t at = 0; at + OP_A64_SIZE <= size; at += OP_A64_SIZE) {
		struct op_a64_insn insn = op_a64_decode(op_a64_word(code + at));
		struct op_tls_value from;

		if (op_a64_is_call(&insn)) {
			*x0 = op_tls_called(x0, insn.kind == OP_A64_CALL_REGISTER);
			continue;
		}
		if (op_a64_transfers(&insn))
			return false;
		if (loads(&all, &insn, &from) && is_variable(&from)) {
			*out = from.place;
			return true;
		}
		from = result_of(&all, &insn, address + at);
		for (unsigned int reg = 0; reg < OP_REG_SP; reg++)
			if (op_a64_writes(&insn, reg))
				all.r[reg] = reg == insn.rd ? from : (struct op_tls_value){ 0 };
	}
	return false;
}
