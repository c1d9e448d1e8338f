/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads the machine code of a result's symbols from the binary, the session, an archive or the
 * running kernel. It fails rather than return code other than what was sampled.
 */
#ifndef OP_DISASM_CODE_H
#define OP_DISASM_CODE_H

#include "libop/base/buffer.h"
#include "libop/query/result.h"

struct op_code;

enum op_code_origin {
	OP_CODE_FILE, /* the binary */
	OP_CODE_SESSION, /* JIT code or the vDSO, saved while recording */
	OP_CODE_ARCHIVE, /* kernel code that oparchive saved */
	OP_CODE_KCORE,
};

/* A range of an image's code. Its strings last as long as the op_code. */
struct op_bytes {
	struct op_buffer buffer;
	struct op_result_image *image;
	uint64_t offset;
	uint64_t address; /* the link-time address for a file, and otherwise the run-time one */
	enum op_code_origin origin;
	const char *path; /* what it was read from; for the session, the image's name */
	const char *section;
	uint64_t section_end; /* an address */
	uint16_t machine; /* EM_* */
	uint8_t word_size;
	bool is_unlinked; /* it is from a module's file, in which relocations are yet to be applied */
};

/* Opens nothing yet. @result must outlive it. */
op_must_check struct op_error *op_code_create(const struct op_result *result, struct op_code **out);
void op_code_destroy(struct op_code *code);
OP_DEFINE_CLEANUP(struct op_code *, op_code_destroy)
#define op_auto_code op_cleanup(op_code_destroyp)

/**
 * op_code_read() - read code of @image into @out, which is zeroed or from an earlier call
 *
 * Return: an error that names the image and the cure. Its code is ESTALE if what is there now is
 * not what was sampled.
 */
op_must_check struct op_error *op_code_read(struct op_code *code, struct op_result_image *image,
					    uint64_t offset, uint64_t size, struct op_bytes *out);

/**
 * op_code_objdump() - find what can disassemble @bytes
 * @objdump: receives the program's name, or NULL if the built-in disassembler knows their machine
 *
 * Return: ENOTSUP if nothing that is installed does.
 */
op_must_check struct op_error *op_code_objdump(struct op_code *code, const struct op_bytes *bytes,
					       const char **objdump);

struct op_label {
	uint64_t address, size;
	const char *name; /* mangled; lasts as long as the op_code */
};

/* Finds the function or variable that holds @address, in the address space of @from. */
bool op_code_label(struct op_code *code, const struct op_bytes *from, uint64_t address,
		   struct op_label *out);

/* Gives the binary of @image if it has a line table for the sampled build. Errors are as above. */
op_must_check struct op_error *op_code_lines(struct op_code *code, struct op_result_image *image,
					     struct op_binary **out);

#endif
