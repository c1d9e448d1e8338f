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

static void put_address(bfd_vma address, struct disassemble_info *info)
{
	const struct op_disassembler *disassembler = info->application_data;
	struct op_decoder *decoder = info->stream;

	decoder->flow = disassembler->flow_of(op_buffer_text(&decoder->text), true);
	decoder->target = address;
	info->insn_info_valid = 1;
	op_put_format(&decoder->text, "%" PRIx64, (uint64_t)address);
	decoder->name_address(decoder->data, address, &decoder->text);
}

/* An instruction that the buffer cuts short is shown as "(bad)", with no message. */
static void ignore_end(int status, bfd_vma address, struct disassemble_info *info)
{
}

struct op_error *op_decode(struct op_decoder *decoder, const void *bytes, size_t size,
			   uint64_t address)
{
	const struct op_disassembler *disassembler =
		op_disassembler_for(decoder->machine, decoder->word_size);
	struct disassemble_info info;

	if (!disassembler)
		return op_error_new(ENOTSUP, "use --objdump-params=-d with an objdump for it",
				    "no disassembler for ELF machine %u", decoder->machine);
	init_disassemble_info(&info, decoder, put_plain, put_styled);
	info.flavour = bfd_target_elf_flavour;
	info.application_data = (void *)disassembler;
	info.buffer = (bfd_byte *)bytes;
	info.buffer_length = size;
	info.buffer_vma = address;
	info.print_address_func = put_address;
	info.memory_error_func = ignore_end;
	info.insn_info_valid = 0;
	op_buffer_cut(&decoder->text, 0);

	int length = disassembler->print(disassembler, address, &info);

	if (length <= 0) {
		op_buffer_cut(&decoder->text, 0);
		op_put_text(&decoder->text, "(bad)");
	}
	if (length <= 0 || !info.insn_info_valid)
		decoder->flow = disassembler->flow_of(op_buffer_text(&decoder->text), false);
	decoder->size = (uint32_t)op_min((size_t)op_max(length, 1), size);
	return op_buffer_error(&decoder->text);
}
