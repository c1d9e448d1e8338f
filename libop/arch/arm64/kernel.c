// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/arch/kernel.h"

#include <string.h>

#include "libop/base/text.h"

bool op_arch_is_entry_symbol(const char *name)
{
	return !strcmp(name, "ret_from_fork");
}

/* These are el1h_64_irq, el1h_64_sync and the like, but not the handlers that they call. */
bool op_arch_is_interrupt_symbol(const char *name)
{
	return op_starts_with(name, "el1h_64_") && !op_ends_with(name, "_handler");
}

/* The code that sets up a signal frame is inlined into one caller or another. */
bool op_arch_rewrites_user_regs(const char *name)
{
	return strstr(name, "restore_sigframe") || strstr(name, "setup_rt_frame") ||
	       strstr(name, "setup_return") || strstr(name, "compat_setup_frame") ||
	       strstr(name, "sigreturn") || !strcmp(name, "do_signal") ||
	       op_starts_with(name, "arch_do_signal");
}

bool op_arch_is_padding_symbol(const char *name)
{
	return false;
}

bool op_arch_text_is_stext(void)
{
	return false;
}

const char *op_arch_vdso_prefix(void)
{
	return "__kernel_";
}
