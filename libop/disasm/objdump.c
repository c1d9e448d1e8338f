// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/disasm/objdump.h"

#include <ctype.h>

#include "libop/base/file.h"
#include "libop/base/program.h"
#include "libop/base/text.h"
#include "libop/disasm/elf_wrapper.h"

#define HELP_MAX (1 << 20)

/* A plain objdump knows other machines if it is a multiarch build, and its help then lists them. */
static bool plain_objdump_knows(const struct op_disassembler *set)
{
	const struct op_program objdump = { .argv = (char *[]){ "objdump", "--help", NULL },
					    .environment = environ,
					    .captured = STDOUT_FILENO,
					    .most = HELP_MAX,
					    .passed = -1 };
	op_auto_buffer struct op_buffer help = { 0 };
	bool succeeded = false;

	return !op_failed(op_run_program(&objdump, &help, &succeeded)) &&
	       strstr(op_buffer_text(&help), op_short_path(" %s ", set->format));
}

const char *op_find_objdump(const struct op_disassembler *set)
{
	op_auto_free char *path = op_find_program(set->objdump);

	return path ? set->objdump : plain_objdump_knows(set) ? "objdump" : NULL;
}

struct op_error *op_objdump_run(const char *objdump, const struct op_bytes *bytes, size_t within,
				size_t end, struct op_objdump_output *out)
{
	struct op_bytes part = *bytes;
	op_auto_close int wrapped = -1;
	bool succeeded = false;

	part.buffer =
		(struct op_buffer){ .data = bytes->buffer.data + within, .size = end - within };
	part.address += within;
	/* With a symbol in the file, "<symbol+offset>" marks each operand that is an address. */
	OP_TRY(op_wrap_code(&part, "code", NULL, 0, &wrapped));

	const struct op_program program = {
		.argv = (char *[]){ (char *)objdump, "--disassemble", "--disassemble-zeroes",
				    "--no-show-raw-insn", OP_WRAPPED_PATH, NULL },
		.environment = environ,
		.captured = STDOUT_FILENO,
		.most = OP_OBJDUMP_OUTPUT_MAX,
		.passed = wrapped,
		.cure = "install it again",
	};

	op_buffer_cut(&out->text, 0);
	out->off = 0;
	OP_TRY(op_run_program(&program, &out->text, &succeeded));
	return succeeded ? NULL :
			   op_error_new(EIO, "install it again", "%s failed on the code of %s",
					objdump, bytes->image->name);
}

/* Moves to the next line of the form "ADDRESS:\tTEXT". Returns its text, or NULL at the end. */
static char *peek(struct op_objdump_output *output, uint64_t *address)
{
	while (output->off < output->text.size) {
		char *line = output->text.data + output->off, *end;
		const char *digits = line + strspn(line, " ");

		if (isxdigit((unsigned char)*digits)) {
			*address = strtoull(digits, &end, 16);
			if (op_starts_with(end, ":\t"))
				return end + 2;
		}
		output->off += strcspn(line, "\n") + 1;
	}
	return NULL;
}

/* Cuts "ADDRESS <symbol+offset>" out of @text. */
static void split_at_operand(char *text, struct op_objdump_line *line)
{
	char *digits = strstr(text, " <"), *end = digits ? strchr(digits, '>') : NULL;

	if (!end)
		return;
	while (digits > text && isxdigit((unsigned char)digits[-1]))
		digits--;
	line->operand = strtoull(digits, NULL, 16);
	line->rest = end + 1;
	*digits = '\0';
}

bool op_objdump_take(struct op_objdump_output *output, uint64_t address,
		     struct op_objdump_line *line)
{
	uint64_t at = 0;
	char *text = peek(output, &at);

	if (!text || at != address)
		return false;

	char *end = strchrnul(text, '\n');

	*end = '\0';
	output->off = (size_t)(end - output->text.data) + 1;
	*line = (struct op_objdump_line){ .text = text };
	split_at_operand(text, line);
	if (peek(output, &at))
		line->size = at - address;
	return true;
}
