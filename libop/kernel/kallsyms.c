// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/kernel/kallsyms.h"

#include <string.h>

bool op_kallsym_parse(char *line, struct op_kallsym *symbol)
{
	char *rest;

	symbol->address = strtoull(line, &rest, 16);
	if (rest == line || rest[0] != ' ' || !rest[1] || rest[2] != ' ')
		return false;
	/* A module may list the assembler's labels, and its marks of where code and data begin. */
	symbol->is_code =
		strchr("tTwW", rest[1]) && rest[3] != '$' && strncmp(rest + 3, ".L", 2) != 0;
	symbol->name = rest + 3;
	rest += 3 + strcspn(symbol->name, "\t\n");
	symbol->module = "";
	if (rest[0] == '\t' && rest[1] == '[') {
		symbol->module = rest + 2;
		rest[2 + strcspn(symbol->module, "]\n")] = '\0';
	}
	*rest = '\0';
	return *symbol->name;
}

bool op_kallsyms_next(struct op_kallsyms *list, struct op_kallsym *symbol)
{
	char *past_limit = &list->line[OP_KALLSYMS_LINE_MAX];
	bool in_long_line = false;

	if (!list->file) {
		list->file = fopen(OP_KALLSYMS_PATH, "re");
		if (!list->file)
			return false;
		setvbuf(list->file, list->buffer, _IOFBF, sizeof(list->buffer));
	}
	for (;;) {
		bool is_tail = in_long_line;

		*past_limit = '\0';
		if (!fgets_unlocked(list->line, sizeof(list->line), list->file))
			return false;
		in_long_line = *past_limit && *past_limit != '\n';
		if (!in_long_line && !is_tail && op_kallsym_parse(list->line, symbol))
			return true;
	}
}

void op_kallsyms_deinit(struct op_kallsyms *list)
{
	if (list->file)
		fclose(op_take(list->file));
}

uint64_t op_kallsyms_text(void)
{
	op_auto_kallsyms struct op_kallsyms list = { 0 };
	struct op_kallsym symbol;

	while (op_kallsyms_next(&list, &symbol))
		if (!strcmp(symbol.name, "_stext"))
			return symbol.address;
	return 0;
}
