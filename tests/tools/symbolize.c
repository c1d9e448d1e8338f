// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Prints what libop/debuginfo says of a file, for tests to compare with binutils.
 *   symbolize FILE [IMAGE_PATH...] --list   every function: ADDRESS SIZE NAME
 *   symbolize FILE [IMAGE_PATH...]          for each address read: the same, then its frames
 */
#include <inttypes.h>
#include <string.h>

#include "libop/base/cleanup.h"
#include "libop/base/text.h"
#include "libop/debuginfo/binary.h"

static void warn(void *data, const struct op_error *warning)
{
	fprintf(stderr, "symbolize: %s\n", warning->message);
}

static void print_function(const struct op_binary *binary, const struct op_function *function)
{
	printf("%" PRIx64 " %" PRIx64 " %s", op_binary_vaddr(binary, function->start),
	       function->size, function->name ?: "?");
}

static void describe(struct op_binary *binary, uint64_t vaddr)
{
	struct op_source_frame frames[OP_INLINE_MAX];
	struct op_function function;
	uint64_t offset = UINT64_MAX;

	op_binary_offset(binary, vaddr, &offset);
	if (op_binary_function(binary, offset, &function))
		print_function(binary, &function);
	else
		printf("none");
	for (size_t i = 0, n = op_binary_inlines(binary, offset, frames); i < n; i++)
		printf(" | %s %s:%u", frames[i].function ?: "?", op_basename(frames[i].file ?: "?"),
		       frames[i].line);
	printf("\n");
}

int main(int argc, char **argv)
{
	bool list = argc > 2 && !strcmp(argv[argc - 1], "--list");
	op_auto_free char *path = argc > 1 ? realpath(argv[1], NULL) : NULL;
	struct op_notices notices = { .warn = warn };
	struct op_search search = { .notices = &notices,
				    .image_paths = (const char *const *)argv + 2,
				    .n_image_paths = (size_t)(argc - 2 - list) };
	struct op_ident ident = { .kind = OP_IMAGE_FILE, .path = path };
	struct op_binary *binary;
	char line[64];
	size_t n = 0;

	if (!path || op_failed(op_binary_open(&search, &ident, &binary)))
		return 1;

	const struct op_function *functions = list ? op_binary_functions(binary, &n) : NULL;
	bool found = op_binary_info(binary)->state == OP_BINARY_FOUND;

	for (size_t i = 0; i < n; i++) {
		print_function(binary, &functions[i]);
		printf("\n");
	}
	while (!list && fgets(line, sizeof(line), stdin))
		describe(binary, strtoull(line, NULL, 16));
	op_binary_close(binary);
	return !found;
}
