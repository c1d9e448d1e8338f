// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/query/readers.h"

#include "libop/fleet/read/reader.h"
#include "libop/legacy/session.h"
#include "libop/store/read.h"

static const struct op_session_reader *const readers[] = { &op_store_reader, &op_legacy_reader };

struct op_error *op_find_readers(const char *location, op_reader_vec *found)
{
	if (op_fleet_reader.recognise(location))
		return op_vec_push(found, &op_fleet_reader);
	for (size_t i = 0; i < OP_ARRAY_SIZE(readers); i++)
		if (readers[i]->recognise(location))
			OP_TRY(op_vec_push(found, readers[i]));
	/* The store accepts any directory, so only another kind of file is left over. */
	return found->n ? NULL : op_error_os(ENOTDIR, NULL, "cannot read %s", location);
}
