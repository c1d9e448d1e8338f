// SPDX-License-Identifier: GPL-2.0-or-later
/* Rewrites one of OProfile's sample files in this machine's layout. */
#include <fcntl.h>
#include <string.h>

#include "libop/base/file.h"
#include "libop/legacy/file.h"
#include "utils/common/output.h"
#include "utils/opimport/opimport.h"

#define ABI_MAX (64 << 10)

static bool abi_value(const char *abi, const char *name, uint64_t *value)
{
	size_t length = strlen(name);

	for (const char *line = abi; *line; line += strspn(line, " \t\r\n")) {
		if (!strncmp(line, name, length) && (line[length] == ' ' || line[length] == '\t')) {
			*value = strtoull(line + length, NULL, 0);
			return true;
		}
		line = strchrnul(line, '\n');
	}
	return false;
}

/* The layout is detected from the sample file, so an abi file only has to agree with it. */
static op_must_check struct op_error *check_abi(const struct op_import_args *c,
						const struct op_legacy_file *file)
{
	static const char cure[] = "give the abi file of the machine that recorded it, or none";
	op_auto_buffer struct op_buffer abi = { 0 };
	uint64_t little, header_size;

	OP_TRY(op_read_file(AT_FDCWD, c->abi, ABI_MAX, &abi));
	if (!abi_value(op_buffer_text(&abi), "little_endian", &little) ||
	    !abi_value(op_buffer_text(&abi), "sizeof_struct_opd_header", &header_size))
		return op_error_new(EBADMSG, cure, "%s is not an abi file", c->abi);
	if (!little != file->big_endian || header_size != file->header_size)
		return op_error_new(EINVAL, cure, "%s does not describe %s", c->abi, c->input);
	return NULL;
}

struct op_error *op_convert_sample_file(const struct op_import_args *c)
{
	op_auto_buffer struct op_buffer in = { 0 }, out = { 0 };
	struct op_legacy_file file;
	struct op_output output;

	OP_TRY(op_read_file(AT_FDCWD, c->input, OP_LEGACY_FILE_MAX, &in));
	OP_TRY(op_error_with_cure(
		op_error_wrap(op_legacy_parse_file(in.data, in.size, &file), "cannot convert %s",
			      c->input),
		"name one of OProfile's sample files, since oprof's own need no converting; for "
		"another tool's profile, give --session-dir in place of --output"));
	if (c->abi)
		OP_TRY(check_abi(c, &file));
	if (c->verbose)
		fprintf(stderr, "format 0x%x, %s-endian, a header of %u bytes\n", file.version,
			file.big_endian ? "big" : "little", file.header_size);
	if (op_legacy_is_native(&file) && !c->force)
		return op_error_new(EEXIST, "use it as it is, or give --force",
				    "%s has this machine's layout already", c->input);
	OP_TRY(op_legacy_encode(&file, &out));
	OP_TRY(op_make_parent(c->output));
	OP_TRY(op_output_open(&output, c->output));
	return op_output_finish(&output, op_write_buffer(output.file, &out));
}
