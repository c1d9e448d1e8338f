// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/disasm/decode.h"

#include <dis-asm.h>
#include <inttypes.h>
#include <stdarg.h>

const char *op_format_name(uint16_t machine, uint8_t word_size)
{
	const struct op_disassembler *disassembler = op_disassembler_for(machine, word_size);

	return disassembler ? disassembler->format : "unknown";
}

op_printf(2, 0) static int put_words(struct op_decoder *decoder, const char *fmt, va_list args)
{
	char words[256];
	int length = vsnprintf(words, sizeof(words), fmt, args);

	if (length > 0)
		op_put_text(&decoder->text, words);
	return length;
}

op_printf(2, 3) static int put_plain(void *decoder, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	int length = put_words(decoder, fmt, args);

	va_end(args);
	return length;
}

op_printf(3, 4) static int put_styled(void *decoder, enum disassembler_style style, const char *fmt,
				      ...)
{
	va_list args;

	va_start(args, fmt);
	int length = put_words(decoder, fmt, args);

	va_end(args);
	return length;
}

static void put_operand(struct op_decoder *decoder, uint64_t address)
{
	decoder->flow = decoder->set->flow_of(op_buffer_text(&decoder->text), true);
	decoder->target = address;
	decoder->has_operand = true;
	op_put_format(&decoder->text, "%" PRIx64, address);
	if (decoder->part != OP_PART_UPPER)
		decoder->name_address(decoder->data, address, &decoder->text);
}

static void put_address(bfd_vma address, struct disassemble_info *info)
{
	put_operand(info->stream, address);
}

/* An instruction that the buffer cuts short is shown as "(bad)", with no message. */
static void ignore_end(int status, bfd_vma address, struct disassemble_info *info)
{
}

/* Returns the instruction's length, or 0 if it is invalid. */
static size_t print_by_library(struct op_decoder *decoder, size_t within)
{
	const struct op_bytes *bytes = decoder->bytes;
	struct disassemble_info info;

	init_disassemble_info(&info, decoder, put_plain, put_styled);
	info.flavour = bfd_target_elf_flavour;
	info.buffer = (bfd_byte *)bytes->buffer.data + within;
	info.buffer_length = bytes->buffer.size - within;
	info.buffer_vma = bytes->address + within;
	info.print_address_func = put_address;
	info.memory_error_func = ignore_end;

	int length = decoder->set->print(decoder->set, info.buffer_vma, &info);

	return (size_t)op_max(length, 0);
}

/* One run serves a whole function, unless a sampled address lies inside one of its instructions. */
static op_must_check struct op_error *print_by_objdump(struct op_decoder *decoder, size_t within,
						       size_t *length)
{
	const struct op_bytes *bytes = decoder->bytes;
	size_t end = bytes->buffer.size - (bytes->buffer.size - within) % decoder->set->unit;
	uint64_t address = bytes->address + within;
	struct op_objdump_line line;

	if (!op_objdump_take(&decoder->output, address, &line)) {
		OP_TRY(op_objdump_run(decoder->objdump, bytes, within, end, &decoder->output));
		if (!op_objdump_take(&decoder->output, address, &line))
			return op_error_new(EIO, "install GNU binutils' own",
					    "%s does not list the code of %s", decoder->objdump,
					    bytes->image->name);
	}
	op_put_text(&decoder->text, line.text);
	if (line.rest) {
		put_operand(decoder, line.operand);
		op_put_text(&decoder->text, line.rest);
	}
	*length = line.size ?: end - within;
	return NULL;
}

void op_decoder_start(struct op_decoder *decoder, const struct op_bytes *bytes, const char *objdump)
{
	decoder->bytes = bytes;
	decoder->set = op_disassembler_for(bytes->machine, bytes->word_size);
	decoder->objdump = objdump;
	decoder->parts.known = 0;
	op_buffer_cut(&decoder->output.text, 0);
}

struct op_error *op_decode(struct op_decoder *decoder, size_t within)
{
	const struct op_disassembler *set = decoder->set;
	const struct op_bytes *bytes = decoder->bytes;
	size_t left = bytes->buffer.size - within, length = 0;
	uint64_t whole = 0;

	op_buffer_cut(&decoder->text, 0);
	decoder->has_operand = false;
	decoder->part = OP_PART_NONE;
	if (left >= set->unit) {
		if (set->part_of)
			decoder->part = set->part_of(&decoder->parts,
						     (uint8_t *)bytes->buffer.data + within,
						     bytes->address + within, &whole);
		if (decoder->objdump)
			OP_TRY(print_by_objdump(decoder, within, &length));
		else
			length = print_by_library(decoder, within);
	}
	if (!length) {
		op_buffer_cut(&decoder->text, 0);
		op_put_text(&decoder->text, "(bad)");
	}
	if (!length || !decoder->has_operand)
		decoder->flow = set->flow_of(op_buffer_text(&decoder->text), false);
	if (decoder->part == OP_PART_LOWER && !bytes->is_unlinked) {
		op_put_format(&decoder->text, "%s%" PRIx64, set->comment, whole);
		decoder->name_address(decoder->data, whole, &decoder->text);
	}
	decoder->size = (uint32_t)op_min(length ?: set->unit, left);
	return op_buffer_error(&decoder->text);
}

void op_decoder_deinit(struct op_decoder *decoder)
{
	op_buffer_deinit(&decoder->text);
	op_buffer_deinit(&decoder->output.text);
}
