// SPDX-License-Identifier: GPL-2.0-or-later
/* Gets a signal that it ignores, just before an instruction that makes a large frame. */
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
	long result = SYS_kill;

	__asm__ volatile("syscall\n"
			 "sub $4096, %%rsp; .cfi_adjust_cfa_offset 4096\n"
			 "add $4096, %%rsp; .cfi_adjust_cfa_offset -4096"
			 : "+a"(result)
			 : "D"(getpid()), "S"(SIGCHLD)
			 : "rcx", "r11", "memory");
	return (int)result;
}
