// SPDX-License-Identifier: GPL-2.0-or-later
/* The parsers of a blocked thread's files in /proc. Each of them gets every input. */
#include <assert.h>
#include <string.h>

#include "daemon/source/sleepers/proc_text.h"
#include "libop/base/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_auto_free char *text = strndup((const char *)data, size);
	struct op_proc_status status;
	struct op_proc_stat stat;
	struct op_regs regs;

	if (op_proc_parse_status(text, &status))
		assert(status.tgid && status.state);
	if (op_proc_parse_stat(text, &stat))
		assert(stat.word_size == 0 || stat.word_size == 4 || stat.word_size == 8);
	for (unsigned int word_size = 4; word_size <= 8; word_size += 4)
		if (op_proc_parse_syscall(text, word_size, &regs))
			assert(regs.r[OP_REG_IP] && regs.word_size == word_size);

	const char *path = op_proc_parse_cgroup(text);

	assert(!path || (!strchr(path, '\n') && !op_starts_with(path, "../")));
	return 0;
}
