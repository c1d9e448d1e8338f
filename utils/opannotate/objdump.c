// SPDX-License-Identifier: GPL-2.0-or-later
/* opannotate --objdump-params: runs objdump, and puts the counts in front of its lines. */
#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "libop/base/program.h"
#include "libop/base/text.h"
#include "libop/disasm/elf_wrapper.h"
#include "libop/disasm/objdump.h"
#include "utils/opannotate/annotate.h"

static op_must_check struct op_error *make_command(const struct op_annotation *a,
						   const struct op_listing *listing, bool wrapped,
						   struct op_words *argv)
{
	const struct op_instruction *first = listing->instructions.v;
	const struct op_instruction *last = first + listing->instructions.n - 1;
	char start[48], stop[48];
	const char *objdump;

	OP_TRY(op_code_objdump(a->code, &listing->bytes, &objdump));
	snprintf(start, sizeof(start), "--start-address=0x%" PRIx64, first->address);
	snprintf(stop, sizeof(stop), "--stop-address=0x%" PRIx64, last->address + last->size);

	const char *words[] = { objdump ?: "objdump", a->source ? "-S" : "-d", "--no-show-raw-insn",
				start, stop };

	for (size_t i = 0; i < OP_ARRAY_SIZE(words); i++)
		OP_TRY(op_words_add(argv, words[i]));
	op_vec_each(word, &a->objdump_params)
		OP_TRY(op_words_add(argv, *word));
	OP_TRY(op_words_add(argv, "--"));
	OP_TRY(op_words_add(argv, wrapped ? OP_WRAPPED_PATH : listing->bytes.path));
	return op_vec_push(argv, (char *)NULL);
}

static op_must_check struct op_error *run_objdump(char **argv, int wrapped,
						  struct op_buffer *output)
{
	const struct op_program objdump = {
		.argv = argv,
		.environment = environ,
		.captured = STDOUT_FILENO,
		.most = OP_OBJDUMP_OUTPUT_MAX,
		.passed = wrapped,
		.cure = "install binutils, or leave out --objdump-params",
	};
	bool succeeded = false;

	OP_TRY(op_run_program(&objdump, output, &succeeded));
	return succeeded ? NULL : op_error_new(EINVAL, "check --objdump-params", "objdump failed");
}

/* Parses the address at the start of @line. Returns the text after it, or NULL if there is none. */
static const char *after_address(const char *line, uint64_t *address)
{
	char *end;

	line += strspn(line, " ");
	if (!isxdigit((unsigned char)*line))
		return NULL;
	*address = strtoull(line, &end, 16);
	return end;
}

static op_must_check struct op_error *annotate_output(struct op_annotation *a,
						      const struct op_row *row,
						      const struct op_listing *listing,
						      char *output, struct op_page *page)
{
	const struct op_instruction *next = listing->instructions.v;
	const struct op_instruction *end = next + listing->instructions.n;
	size_t n_sampled = 0, n_matched = 0;

	op_vec_each(instruction, &listing->instructions)
		n_sampled += instruction->self != NULL;
	for (char *line; (line = strsep(&output, "\n")) && (output || *line);) {
		uint64_t address = 0;
		const char *rest = after_address(line, &address);
		const uint64_t *values = NULL;
		bool label = rest && !page->n_head && op_starts_with(rest, " <") &&
			     op_ends_with(rest, ">:");

		if (op_starts_with(line, OP_WRAPPED_PATH ":")) {
			op_put_printable(&page->text, listing->bytes.path, NULL);
			line += strlen(OP_WRAPPED_PATH);
		}
		op_put_source_line(&page->text, line);
		if (label) {
			op_put_total(&page->text, &a->style, row->symbol->name, row->self);
			page->n_head = page->lines.n + 1;
		} else if (rest && (op_starts_with(rest, ":\t") || op_starts_with(rest, " <"))) {
			const struct op_instruction *at = next;

			while (at < end && at->address < address)
				at++;
			if (at < end && at->address == address && !op_ends_with(rest, ">:")) {
				values = at->self;
				n_matched += values != NULL;
				next = at + 1;
			}
		}
		OP_TRY(op_page_end_line(page, values, label));
	}
	if (n_matched < n_sampled)
		op_warnf(a->args.query.notices, ENODATA, "change or leave out --objdump-params",
			 "objdump does not list %zu sampled addresses of %s", n_sampled - n_matched,
			 row->symbol->name);
	return NULL;
}

struct op_error *op_annotate_by_objdump(struct op_annotation *a, const struct op_row *row,
					const struct op_listing *listing, struct op_page *page)
{
	op_cleanup(op_words_deinit) struct op_words argv = { 0 };
	op_auto_buffer struct op_buffer output = { 0 };
	op_auto_close int wrapped = -1;
	const struct op_bytes *bytes = &listing->bytes;

	/* Wrap kernel modules too: their sections all start at 0, so an address is ambiguous. */
	if (bytes->origin != OP_CODE_FILE || bytes->image->ident->kind == OP_IMAGE_MODULE)
		OP_TRY(op_wrap_code(bytes, row->symbol->mangled, listing->labels.v,
				    listing->labels.n, &wrapped));
	OP_TRY(make_command(a, listing, wrapped >= 0, &argv));
	OP_TRY(run_objdump(argv.v, wrapped, &output));
	return annotate_output(a, row, listing, output.data, page);
}
