/* SPDX-License-Identifier: GPL-2.0-or-later */
#define LOOP "9: subs x0, x0, 1\n b.ne 9b\n"
#define THREADED_LOOP                               \
	"adr x2, 1f\n adr x3, 2f\n br x2\n brk 0\n" \
	"1: subs x0, x0, 1\n csel x4, x3, x2, eq\n br x4\n brk 0\n"

/* clang-format off */
/* Its FDE is right. A branch that is never taken leads into a function with a larger frame. */
__asm__(BEGIN(true_empty) ".cfi_startproc\n" LOOP
	"cbnz x0, elsewhere\n adr x1, 1f\n br x1\n 1: ret\n .cfi_endproc\n" END(true_empty)
	BEGIN(elsewhere) ".cfi_startproc\n .cfi_def_cfa_offset 32\n"
	"add sp, sp, 32\n .cfi_def_cfa_offset 0\n ret\n .cfi_endproc\n" END(elsewhere));

/* Its FDE misses the second push, so it points at a return address of another function. */
__asm__(BEGIN(stale_top) ".cfi_startproc\n stp x1, x30, [sp, -16]!\n .cfi_def_cfa_offset 16\n"
	".cfi_offset x30, -8\n stp x1, x1, [sp, -16]!\n" LOOP "add sp, sp, 16\n"
	"ldp x1, x30, [sp], 16\n .cfi_restore x30\n .cfi_def_cfa_offset 0\n ret\n .cfi_endproc\n"
	END(stale_top));

/* An interpreter with a frame pointer and no FDE. No code shows the way into or out of its loop. */
__asm__(BEGIN(dispatch) "stp x29, x30, [sp, -32]!\n mov x29, sp\n stp x1, x1, [sp, 16]\n"
	THREADED_LOOP "2: ldp x29, x30, [sp], 32\n ret\n" END(dispatch));

/* The same loop without a frame, called by code whose frame pointer it must not take for its own. */
__asm__(BEGIN(framed) "stp x29, x30, [sp, -16]!\n mov x29, sp\n bl frameless\n"
	"ldp x29, x30, [sp], 16\n ret\n" END(framed)
	BEGIN(frameless) "str xzr, [sp, -16]!\n" THREADED_LOOP "2: add sp, sp, 16\n ret\n"
	END(frameless));

/* Starts a fiber as small libraries do, with a return address of 0. */
__asm__(BEGIN(on_new_stack) "mov sp, x1\n mov x30, 0\n b fiber\n" END(on_new_stack));
/* clang-format on */
