// SPDX-License-Identifier: GPL-2.0-or-later
/* Fuzzes OProfile's sample files. The input is a path on the first line, and then the file. */
#include "libop/legacy/machine.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *newline = size ? memchr(data, '\n', size) : NULL;
	size_t length = newline ? (size_t)(newline - data) : 0, skipped = length + !!newline;
	op_cleanup(op_strings_deinit) struct op_strings pool = { 0 };
	op_auto_free char *path = strndup(size ? (const char *)data : "", length);
	struct op_legacy_name name;
	struct op_legacy_file file;
	bool named = path && !op_failed(op_legacy_parse_name(path, &pool, &name));
	uint64_t key;

	if (!size || op_failed(op_legacy_parse_file(data + skipped, size - skipped, &file)))
		return 0;
	op_legacy_describe_cpu(&file, &(struct op_origin){ 0 });
	if (named)
		op_legacy_describe_event(&name, &file, &(struct op_event){ 0 });
	for (uint32_t count; op_legacy_next(&file, &key, &count);)
		if (file.nodes.failed)
			abort();
	return 0;
}
