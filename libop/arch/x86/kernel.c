// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/arch/kernel.h"

#include <string.h>

#include "libop/base/text.h"

/* A new task starts in ret_from_fork. With FRED, every event enters at an asm_fred_entry* symbol. */
bool op_arch_is_entry_symbol(const char *name)
{
	return op_starts_with(name, "ret_from_fork") || op_starts_with(name, "asm_fred_entry");
}

bool op_arch_is_interrupt_symbol(const char *name)
{
	return op_starts_with(name, "asm_sysvec_") || op_starts_with(name, "asm_exc_") ||
	       op_starts_with(name, "asm_common_interrupt") ||
	       op_starts_with(name, "asm_spurious_interrupt");
}

/* Before Linux 6.2, the code that sets up a signal frame is inlined into its caller. */
bool op_arch_rewrites_user_regs(const char *name)
{
	return strstr(name, "restore_sigcontext") || strstr(name, "setup_rt_frame") ||
	       strstr(name, "ia32_setup_frame") || strstr(name, "sigreturn") ||
	       op_starts_with(name, "arch_do_signal") || op_starts_with(name, "start_thread");
}

bool op_arch_is_padding_symbol(const char *name)
{
	return op_starts_with(name, "__pfx_");
}

bool op_arch_text_is_stext(void)
{
	return true;
}

const char *op_arch_vdso_prefix(void)
{
	return "__vdso_";
}
