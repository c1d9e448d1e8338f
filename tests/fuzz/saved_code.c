// SPDX-License-Identifier: GPL-2.0-or-later
/* A block of the kernel code that an archive holds. What is accepted must be safe to look up. */
#include "libop/disasm/saved.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_cleanup(op_saved_deinit) struct op_saved saved = { 0 };
	op_auto_buffer struct op_buffer copy = { 0 };
	struct op_reader payload = op_reader_of(data, size);
	struct op_label found;

	if (op_failed(op_saved_parse(&saved, &payload)))
		return 0;
	op_vec_each(piece, &saved.pieces) {
		const uint8_t *bytes =
			op_pieces_find(saved.pieces.v, saved.pieces.n, piece->start, piece->size);

		if (!bytes)
			abort();
		op_put_bytes(&copy, bytes, piece->size);
	}
	op_labels_sort(&saved.labels);
	op_vec_each(label, &saved.labels.all)
		if (op_labels_find(&saved.labels, label->address, &found) &&
		    found.address > label->address)
			abort();
	if (op_failed(op_saved_encode(&saved, &copy)))
		abort();
	return 0;
}
