// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Go runs C code and parts of its runtime on the thread's own stack. Where it clears the frame
 * pointer as it goes there, only the goroutine's structure leads back. So a recipe follows the frame
 * pointers from there, and the unwinder takes the return addresses for native frames.
 *
 * Limits: the first FUNCTIONS_MAX functions of a file, and OP_GO_CODE_MAX bytes of three of them.
 */
#include <errno.h>

#include "libop/elf/pclntab.h"
#include "libop/runtime/go/layout.h"
#include "libop/runtime/readers.h"
#include "libop/runtime/tls.h"

enum {
	/* The linker puts a package before those that import it, so the runtime comes early. */
	FUNCTIONS_MAX = 8192,
	M_G0 = 0,
};

static bool is_wanted(const char *name)
{
	return !strcmp(name, "runtime.systemstack") || !strcmp(name, "runtime.asmcgocall") ||
	       !strcmp(name, "runtime.load_g");
}

static bool read_layout(struct op_exports *file, struct op_go_layout *layout)
{
	op_auto_free struct op_pclntab *table =
		op_pclntab_open(file->elf, op_fd_reader(file->elf->fd));
	struct op_go_function function;
	uint8_t code[OP_GO_CODE_MAX];

	for (uint64_t i = 0; i < FUNCTIONS_MAX && op_pclntab_at(table, i, &function); i++) {
		size_t size = op_min(function.size, (uint64_t)sizeof(code));

		if (is_wanted(function.name) && op_exports_read(file, function.start, code, size))
			op_go_layout_learn(layout, function.name, code, size, function.start);
		if (layout->in_asmcgocall && layout->in_systemstack && layout->has_tls_g)
			break;
	}
	return layout->in_systemstack && layout->g_m && layout->g_sched_sp && layout->m_curg;
}

static bool is_go(struct op_exports *file)
{
	return file->elf->machine == op_arch_machine(sizeof(uint64_t)) &&
	       file->elf->word_size == sizeof(uint64_t) &&
	       op_elf_section(file->elf, ".go.buildinfo");
}

static op_must_check struct op_error *go_open(struct op_exports *file, void *layout)
{
	if (read_layout(file, layout))
		return NULL;
	return op_error_new(ENOTSUP, "build it with Go 1.16 or later, and do not obfuscate it",
			    "the way from C code back to its goroutine was not found");
}

static bool go_attach(struct op_runtime *runtime)
{
	const struct op_go_layout *layout = runtime->layout;

	return !layout->has_tls_g || op_tls_resolve(runtime, &layout->tls_g, runtime->state);
}

enum go_register {
	G = OP_R_FP + 1,
	M,
	VALUE,
	RECORD
};

enum go_label {
	NOT_G0,
	NOT_IN_REGISTER,
	ON_SYSTEM_STACK,
	NEXT_FRAME,
	DONE
};

/* Goes on if G is the goroutine that its thread has in @field, and sets M. */
static void require_own(struct op_assembler *as, const struct op_go_layout *layout, int32_t field,
			uint8_t otherwise)
{
	op_asm(as, OP_DO_LOAD64, M, G, layout->g_m);
	op_asm(as, OP_DO_LOAD64, VALUE, M, field);
	op_asm_if(as, OP_DO_IF_FAULT, 0, 0, 0, otherwise);
	op_asm_if(as, OP_DO_IF_UNEQUAL, VALUE, G, 0, otherwise);
}

/* On a system stack, it puts out the goroutine and its return addresses. Otherwise, nothing. */
static void go_recipe(struct op_runtime *runtime, struct op_recipe *recipe)
{
	const struct op_go_layout *layout = runtime->layout;
	struct op_assembler as = { .recipe = recipe };

	op_asm(&as, OP_DO_ADD, G, OP_R_KEPT + OP_REG_GOROUTINE - OP_REG_KEPT, 0);
	require_own(&as, layout, M_G0, NOT_G0);
	op_asm_goto(&as, ON_SYSTEM_STACK);

	/* A signal may have interrupted code on the system stack. */
	op_asm_label(&as, NOT_G0);
	require_own(&as, layout, layout->m_gsignal, NOT_IN_REGISTER);
	op_asm_goto(&as, ON_SYSTEM_STACK);

	/* C code may use the register for anything. */
	op_asm_label(&as, NOT_IN_REGISTER);
	if (layout->has_tls_g)
		op_asm_load_tls(&as, G, runtime->state);
	require_own(&as, layout, M_G0, DONE);

	op_asm_label(&as, ON_SYSTEM_STACK);
	op_asm(&as, OP_DO_LOAD64, G, M, layout->m_curg);
	op_asm_put(&as, G);
	op_asm(&as, OP_DO_LOAD64, RECORD, G, layout->g_sched_sp);
	op_asm(&as, OP_DO_ADD, RECORD, RECORD, layout->frame_record);

	op_asm_label(&as, NEXT_FRAME);
	op_asm(&as, OP_DO_LOAD64, VALUE, RECORD, sizeof(uint64_t));
	op_asm(&as, OP_DO_LOAD64, RECORD, RECORD, 0);
	op_asm_if(&as, OP_DO_IF_FAULT, 0, 0, 0, DONE);
	op_asm_put(&as, VALUE);
	op_asm_if(&as, OP_DO_IF_UNEQUAL, RECORD, OP_R_ZERO, 0, NEXT_FRAME);

	op_asm_label(&as, DONE);
	op_asm(&as, OP_DO_STOP, 0, 0, 0);
	op_asm_finish(&as);
}

static uint32_t go_callers(struct op_runtime *runtime, const struct op_runtime_sample *sample,
			   const struct op_step_over *over, const uint64_t **addresses)
{
	const struct op_go_layout *layout = runtime->layout;
	uint64_t address = over->frame.ip - runtime->bias, goroutine;

	if (sample->n_words < 2 || over->frame.interrupted)
		return 0;
	/* asmcgocall() keeps the goroutine that it has left on top of its frame. */
	if (address != layout->in_systemstack &&
	    (address != layout->in_asmcgocall ||
	     !op_memory_read(over->memory, over->frame.sp, sizeof(goroutine), &goroutine) ||
	     goroutine != sample->words[0]))
		return 0;
	*addresses = sample->words + 1;
	return sample->n_words - 1;
}

const struct op_runtime_reader op_go_reader = {
	.name = "Go",
	.is_in = is_go,
	.layout_size = sizeof(struct op_go_layout),
	.state_size = sizeof(struct op_tls_address),
	.open = go_open,
	.attach = go_attach,
	.recipe = go_recipe,
	.callers = go_callers,
};
