// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/arch/kernel.h"

#include "libop/base/text.h"

/* A new task starts in ret_from_fork. With FRED, every event enters at an asm_fred_entry* symbol. */
bool op_arch_is_entry_symbol(const char *name)
{
	return op_starts_with(name, "ret_from_fork") || op_starts_with(name, "asm_fred_entry");
}

bool op_arch_is_padding_symbol(const char *name)
{
	return op_starts_with(name, "__pfx_");
}

const char *op_arch_vdso_prefix(void)
{
	return "__vdso_";
}
