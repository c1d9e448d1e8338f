// SPDX-License-Identifier: GPL-2.0-or-later
/* The parsers of /proc/kallsyms and /proc/modules, and the symbol table that they fill. */
#include "libop/kernel/kallsyms.h"
#include "libop/kernel/modules.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_kallsyms(const uint8_t *data, size_t size)
{
	op_auto_kallsyms struct op_kallsyms list = { .file = fmemopen((void *)data, size, "r") };
	op_cleanup(op_ksyms_deinit) struct op_ksyms table = { .end = UINT32_MAX };
	struct op_function function;
	struct op_kallsym symbol;

	while (list.file && op_kallsyms_next(&list, &symbol)) {
		if (!*symbol.name || strpbrk(symbol.name, "\t\n") || strchr(symbol.module, '\n') ||
		    strlen(symbol.name) + strlen(symbol.module) > OP_KALLSYMS_LINE_MAX)
			abort();
		op_ksyms_add(&table, (uint32_t)symbol.address, symbol.name);
	}
	op_ksyms_finish(&table);
	op_vec_each(listed, &table.all)
		if (listed->offset < table.end &&
		    (!op_ksyms_find(&table, listed->offset, &function) ||
		     function.start != listed->offset || !function.size))
			abort();
}

/* Each line gets an allocation of its own, so that a read past its end is caught. */
static void parse_lines(const uint8_t *data, size_t size)
{
	op_auto_free char *text = strndup((const char *)data, size);

	for (char *rest = text; rest;) {
		const char *line = strsep(&rest, "\n");
		op_auto_free char *for_symbol = strdup(line), *for_module = strdup(line);
		struct op_loaded_module module;
		struct op_kallsym symbol;

		if (for_symbol && op_kallsym_parse(for_symbol, &symbol) && !*symbol.name)
			abort();
		if (for_module && op_parse_module(for_module, &module) &&
		    (!*module.name || !strstr(line, module.name)))
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size) {
		read_kallsyms(data, size);
		parse_lines(data, size);
	}
	return 0;
}
