// SPDX-License-Identifier: GPL-2.0-or-later
/* The machine code of a probed function. No breakpoint may land inside another instruction. */
#include "libop/probe/body.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check(const struct op_body *body)
{
	uint64_t end = body->start; /* of the instructions so far */

	op_vec_each(at, &body->insns) {
		if (op_body_at(body, at->address) != at ||
		    (at->insn.probeable && at->address < end))
			abort();
		end = op_max(end, at->address + at->insn.length);
	}
	if (end > body->start + body->size)
		abort();
	for (int is_go = 0; is_go < 2; is_go++) {
		bool loops;
		const struct op_body_insn *entry = op_body_entry(body, is_go, &loops);

		if (entry && !entry->insn.probeable)
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	for (unsigned int word_size = 4; word_size <= 8; word_size += 4) {
		op_cleanup(op_body_deinit) struct op_body body = { 0 };

		if (!op_failed(op_body_init(&body, data, size, 0x401000, word_size)))
			check(&body);
	}
	return 0;
}
