// SPDX-License-Identifier: GPL-2.0-or-later
/* ruleless CASE MILLISECONDS: x86-64 code whose FDE is empty, wrong or absent. 0 runs it once. */
#include <stdlib.h>
#include <string.h>

#include "spin.h"
#include "stale.h"

#define BEGIN(name) ".text\n.globl " #name "\n.type " #name ", @function\n" #name ":\n"
#define END(name) ".size " #name ", . - " #name "\n"
#define LOOP "9: dec %rdi\n jnz 9b\n"

void true_empty(long n), stale_top(long n, void *stale), dispatch(long n, void *stale);
void frameless(long n), framed(long n), on_new_stack(long n, void *top);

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

static long milliseconds;

FUNCTION void fiber(void)
{
	FOR_MS(milliseconds)
	spin();
	exit(0);
}

FUNCTION void inner(const char *name, long n)
{
	static char stack[64 << 10] __attribute__((aligned(16)));

	if (!strcmp(name, "true_empty"))
		true_empty(n);
	else if (!strcmp(name, "stale_top"))
		stale_top(n, bystander());
	else if (!strcmp(name, "dispatch"))
		dispatch(n, bystander());
	else if (!strcmp(name, "frameless"))
		framed(n);
	else
		on_new_stack(n, stack + sizeof(stack));
	KEEP(0);
}

FUNCTION void outer(const char *name, long n)
{
	inner(name, n);
	KEEP(0);
}

int main(int argc, char **argv)
{
	milliseconds = atol(argv[2]);
	outer(argv[1], 3);
	FOR_MS(milliseconds)
	outer(argv[1], 500000);
	return 0;
}
