// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/disasm/decode.h"

#include <dis-asm.h>
#include <dlfcn.h>
#include <elf.h>
#include <inttypes.h>
#include <stdarg.h>

#include "libop/base/text.h"

static const struct target {
	uint16_t machine;
	uint8_t word_size;
	enum bfd_architecture arch;
	unsigned long mach;
	const char *format;
} targets[] = {
	{ EM_X86_64, 8, bfd_arch_i386, bfd_mach_x86_64, "elf64-x86-64" },
	{ EM_X86_64, 4, bfd_arch_i386, bfd_mach_x64_32, "elf32-x86-64" },
	{ EM_386, 4, bfd_arch_i386, bfd_mach_i386_i386, "elf32-i386" },
};

static struct {
	typeof(disassembler) *choose;
	typeof(init_disassemble_info) *init;
} opcodes;

static const struct target *find_target(uint16_t machine, uint8_t word_size)
{
	for (const struct target *t = targets; t < targets + OP_ARRAY_SIZE(targets); t++)
		if (t->machine == machine && t->word_size == word_size)
			return t;
	return NULL;
}

const char *op_format_name(uint16_t machine, uint8_t word_size)
{
	const struct target *target = find_target(machine, word_size);

	return target ? target->format : "unknown";
}

/* Only the release that we were built with will do: its structures change in each. */
static op_must_check struct op_error *load_opcodes(void)
{
	if (opcodes.choose && opcodes.init)
		return NULL;

	void *library = dlopen(OP_OPCODES_SONAME, RTLD_LAZY);

	if (library) {
		opcodes.choose = dlsym(library, "disassembler");
		opcodes.init = dlsym(library, "init_disassemble_info");
	}
	if (opcodes.choose && opcodes.init)
		return NULL;
	return op_error_new(ELIBACC, "install libbinutils, or rebuild oprof for this binutils",
			    "cannot load the disassembler: %s", dlerror() ?: OP_OPCODES_SONAME);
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

/* Whether a word of @text, which may start with prefixes such as "bnd", starts with @start. */
static bool has_word(const char *text, const char *start)
{
	for (; *text; text += strspn(text, " ")) {
		if (op_starts_with(text, start))
			return true;
		text += strcspn(text, " ");
	}
	return false;
}

/* @text is the instruction up to any address that it holds. */
static enum op_flow flow_of(const char *text, bool has_address)
{
	bool direct = has_address && !strchr(text, '#');

	if (has_word(text, "jmp"))
		return direct ? OP_FLOW_JUMP : OP_FLOW_INDIRECT;
	if (direct)
		return has_word(text, "call") ? OP_FLOW_ON : OP_FLOW_BRANCH;
	return has_word(text, "ret") || has_word(text, "ud2") ? OP_FLOW_END : OP_FLOW_ON;
}

static void put_address(bfd_vma address, struct disassemble_info *info)
{
	struct op_decoder *decoder = info->stream;

	decoder->flow = flow_of(op_buffer_text(&decoder->text), true);
	decoder->target = address;
	info->insn_info_valid = 1;
	op_put_format(&decoder->text, "%" PRIx64, (uint64_t)address);
	decoder->name_address(decoder->data, address, &decoder->text);
}

static void ignore_end(int status, bfd_vma address, struct disassemble_info *info)
{
}

struct op_error *op_decode(struct op_decoder *decoder, const void *bytes, size_t size,
			   uint64_t address)
{
	const struct target *target = find_target(decoder->machine, decoder->word_size);
	struct disassemble_info info;

	OP_TRY(load_opcodes());

	disassembler_ftype decode =
		target ? opcodes.choose(target->arch, false, target->mach, NULL) : NULL;

	if (!decode)
		return op_error_new(ENOTSUP, "use --objdump-params=-d with an objdump for it",
				    "no disassembler for ELF machine %u", decoder->machine);
	opcodes.init(&info, decoder, put_plain, put_styled);
	info.flavour = bfd_target_elf_flavour;
	info.arch = target->arch;
	info.mach = target->mach;
	info.endian = info.endian_code = BFD_ENDIAN_LITTLE;
	info.buffer = (bfd_byte *)bytes;
	info.buffer_length = size;
	info.buffer_vma = address;
	info.print_address_func = put_address;
	info.memory_error_func = ignore_end;
	info.insn_info_valid = 0;
	op_buffer_cut(&decoder->text, 0);

	int length = decode(address, &info);

	if (length <= 0) {
		op_buffer_cut(&decoder->text, 0);
		op_put_text(&decoder->text, "(bad)");
	}
	if (length <= 0 || !info.insn_info_valid)
		decoder->flow = flow_of(op_buffer_text(&decoder->text), false);
	decoder->size = (uint32_t)op_min((size_t)op_max(length, 1), size);
	return op_buffer_error(&decoder->text);
}
