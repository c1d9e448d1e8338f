/* SPDX-License-Identifier: GPL-2.0-or-later */
#define LOOP "9: dec %rdi\n jnz 9b\n"

/* clang-format off */
/* Its FDE is right. A branch that is never taken leads into a function with a larger frame. */
__asm__(BEGIN(true_empty) ".cfi_startproc\n" LOOP
	"test %rsp, %rsp\n jz elsewhere\n lea 1f(%rip), %rax\n jmp *%rax\n 1: ret\n"
	".cfi_endproc\n" END(true_empty)
	BEGIN(elsewhere) ".cfi_startproc\n .cfi_def_cfa_offset 40\n"
	"add $32, %rsp\n .cfi_def_cfa_offset 8\n ret\n .cfi_endproc\n" END(elsewhere));

/* Its FDE misses the second push, so it points at a return address of another function. */
__asm__(BEGIN(stale_top) ".cfi_startproc\n push %rsi\n .cfi_def_cfa_offset 16\n push %rsi\n" LOOP
	"pop %rax\n pop %rax\n .cfi_def_cfa_offset 8\n ret\n .cfi_endproc\n" END(stale_top));

/* An interpreter with a frame pointer and no FDE. No code shows the way into or out of its loop. */
__asm__(BEGIN(dispatch) "push %rbp\n mov %rsp, %rbp\n push %rsi\n push %rsi\n"
	"lea 1f(%rip), %rdx\n lea 2f(%rip), %rcx\n jmp *%rdx\n int3\n"
	"1: mov %rdx, %rax\n dec %rdi\n cmovz %rcx, %rax\n jmp *%rax\n int3\n"
	"2: leave\n ret\n" END(dispatch));

/* The same loop without a frame, called by code whose frame pointer it must not take for its own. */
__asm__(BEGIN(framed) "push %rbp\n mov %rsp, %rbp\n call frameless\n pop %rbp\n ret\n" END(framed)
	BEGIN(frameless) "push $0\n lea 1f(%rip), %rdx\n lea 2f(%rip), %rcx\n jmp *%rdx\n int3\n"
	"1: mov %rdx, %rax\n dec %rdi\n cmovz %rcx, %rax\n jmp *%rax\n int3\n"
	"2: pop %rax\n ret\n" END(frameless));

/* Starts a fiber as small libraries do, with a return address of 0. */
__asm__(BEGIN(on_new_stack) "mov %rsi, %rsp\n push $0\n jmp fiber\n" END(on_new_stack));
/* clang-format on */
