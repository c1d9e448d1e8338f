// SPDX-License-Identifier: GPL-2.0-or-later
/* shapes NAME [ARGUMENT...]: runs the function of that name. */
#include <alloca.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "spin.h"
#include "stale.h"

static volatile int size = 40;

FUNCTION void read_clock(char **arguments)
{
	struct timespec now;

	FOR_MS(*arguments ? atol(*arguments) : 60)
	for (int i = 0; i < 10000; i++)
		clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

/* Then runs the command in its arguments, if any. */
FUNCTION void call_kernel(char **arguments)
{
	FOR_MS(80)
	for (int i = 0; i < 1000; i++)
		getppid();
	if (*arguments)
		execv(*arguments, arguments);
}

FUNCTION void descend(int depth)
{
	if (depth > 1)
		descend(depth - 1);
	else
		spin();
	KEEP(0);
}

/* To each of the depths in turn. */
FUNCTION void recurse(char **depths)
{
	FOR_MS(60)
	for (char **depth = depths; *depth; depth++)
		descend(atoi(*depth));
}

FUNCTION void spin_left(void)
{
	spin();
	KEEP(1);
}

FUNCTION void spin_right(void)
{
	spin();
	KEEP(2);
}

FUNCTION void hold_array(size_t bytes, int touches, void (*next)(void))
{
	char *array = alloca(bytes);

	if (touches)
		memset(array, 1, bytes);
	next();
	KEEP(array);
}

FUNCTION void left(size_t bytes, int touches)
{
	hold_array(bytes, touches, spin_left);
	KEEP(1);
}

FUNCTION void right(size_t bytes, int touches)
{
	hold_array(bytes, touches, spin_right);
	KEEP(2);
}

/* KILOBYTES TOUCHES MILLISECONDS */
FUNCTION void two_callers(char **arguments)
{
	FOR_MS(atol(arguments[2]))
	{
		left(atoi(arguments[0]) << 10, atoi(arguments[1]));
		right(atoi(arguments[0]) << 10, atoi(arguments[1]));
	}
}

FUNCTION int aligned(void)
{
	_Alignas(64) char local[64];
	char *variable = alloca(size);

	/* An emulator takes interrupts only after a branch, and would leave this without samples. */
	if (size)
		KEEP(local);
	KEEP(variable);
	return local[0];
}

FUNCTION void realign(char **arguments)
{
	char *frame = alloca(size);

	FOR_MS(atol(arguments[0]))
	for (int i = 0; i < 100000; i++)
		KEEP(aligned());
	KEEP(frame);
}

#ifdef __x86_64__
/* As in OpenSSL's SHA-512, only a word below the stack pointer leads to its frame. */
void below_pointer(void);
__asm__(".text\n"
	".globl below_pointer\n"
	".type below_pointer, @function\n"
	"below_pointer: .cfi_startproc\n"
	"mov %rsp, %rdx\n"
	".cfi_def_cfa_register %rdx\n"
	"and $-256, %rsp\n"
	"mov %rdx, -8(%rsp)\n"
	/* The frame's address is *(rsp - 8) + 8. */
	".cfi_escape 0x0f, 5, 0x77, 0x78, 0x06, 0x23, 8\n"
	"mov $1000000, %edx\n"
	"1: dec %edx\n"
	"jnz 1b\n"
	"mov -8(%rsp), %rsp\n"
	".cfi_def_cfa %rsp, 8\n"
	"ret\n"
	".cfi_endproc\n"
	".size below_pointer, . - below_pointer\n");

FUNCTION void use_red_zone(char **arguments)
{
	FOR_MS(100)
	below_pointer();
}
#endif

/* Its entry says that it has no frame, and where it says the return address is lies a stale one. */
void misdescribed(void *stale);
__asm__(".text\n"
	".globl misdescribed\n"
	".type misdescribed, @function\n"
	"misdescribed: .cfi_startproc\n"
#ifdef __aarch64__
	"stp x0, x30, [sp, -16]!\n"
	"mov x30, x0\n"
	"mov x1, 0x100000\n"
	"1: subs x1, x1, 1\n"
	"b.ne 1b\n"
	"ldp x0, x30, [sp], 16\n"
#else
#ifdef __x86_64__
	"push %rdi\n"
#else
	"push 4(%esp)\n"
#endif
	"mov $1000000, %eax\n"
	"1: dec %eax\n"
	"jnz 1b\n"
#ifdef __x86_64__
	"pop %rax\n"
#else
	"pop %eax\n"
#endif
#endif
	"ret\n"
	".cfi_endproc\n"
	".size misdescribed, . - misdescribed\n");

FUNCTION void wrong_rule(char **arguments)
{
	FOR_MS(40)
	misdescribed(bystander());
}

static ucontext_t scheduler, coroutines[2];

FUNCTION void light(void)
{
	for (;;) {
		spin();
		swapcontext(&coroutines[0], &coroutines[1]);
	}
}

FUNCTION void heavy(void)
{
	for (int round = 0; round < 10; round++) {
		for (int i = 0; i < 3; i++)
			spin();
		swapcontext(&coroutines[1], &coroutines[0]);
	}
}

/* The stacks are full of what looks like return addresses. */
FUNCTION void switch_coroutines(char **arguments)
{
	const size_t words = 8192;

	FOR_MS(atol(arguments[0]))
	{
		for (int i = 0; i < 2; i++) {
			void **stack = malloc(words * sizeof(*stack)), *garbage = bystander();

			for (size_t word = 0; word < words; word++)
				stack[word] = garbage;
			getcontext(&coroutines[i]);
			coroutines[i].uc_stack.ss_sp = stack;
			coroutines[i].uc_stack.ss_size = words * sizeof(*stack);
			coroutines[i].uc_link = &scheduler;
			makecontext(&coroutines[i], i ? heavy : light, 0);
		}
		swapcontext(&scheduler, &coroutines[0]);
		free(coroutines[0].uc_stack.ss_sp);
		free(coroutines[1].uc_stack.ss_sp);
	}
}

FUNCTION void spin_and_copy(char **arguments)
{
	static char from[1 << 20], to[1 << 20];

	FOR_MS(60)
	{
		for (int i = 0; i < 100000; i++)
			KEEP(from);
		memcpy(to, from, sizeof(to) - size);
		KEEP(to);
	}
}

int main(int argc, char **argv)
{
#define SHAPE(name) { #name, name }
	static const struct {
		const char *name;
		void (*run)(char **arguments);
	} shapes[] = {
		SHAPE(read_clock),	  SHAPE(call_kernel),	SHAPE(recurse),
		SHAPE(two_callers),	  SHAPE(realign),	SHAPE(wrong_rule),
		SHAPE(switch_coroutines), SHAPE(spin_and_copy),
#ifdef __x86_64__
		SHAPE(use_red_zone),
#endif
	};

	for (size_t i = 0; argc > 1 && i < sizeof(shapes) / sizeof(*shapes); i++) {
		if (!strcmp(argv[1], shapes[i].name)) {
			shapes[i].run(argv + 2);
			return 0;
		}
	}
	return 2;
}
