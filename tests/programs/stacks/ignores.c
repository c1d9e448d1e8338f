// SPDX-License-Identifier: GPL-2.0-or-later
/* Gets a signal that it ignores, just before an instruction that makes a large frame. */
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
#ifdef __aarch64__
	long pid = getpid();
	register long result __asm__("x0") = pid, signal __asm__("x1") = SIGCHLD;
	register long number __asm__("x8") = SYS_kill;

	__asm__ volatile("svc 0\n"
			 "sub sp, sp, 4096; .cfi_adjust_cfa_offset 4096\n"
			 "add sp, sp, 4096; .cfi_adjust_cfa_offset -4096"
			 : "+r"(result)
			 : "r"(signal), "r"(number)
			 : "memory");
#else
	long result = SYS_kill;

	__asm__ volatile("syscall\n"
			 "sub $4096, %%rsp; .cfi_adjust_cfa_offset 4096\n"
			 "add $4096, %%rsp; .cfi_adjust_cfa_offset -4096"
			 : "+a"(result)
			 : "D"(getpid()), "S"(SIGCHLD)
			 : "rcx", "r11", "memory");
#endif
	return (int)result;
}
