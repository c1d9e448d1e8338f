/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Chooses the readers for a session. This is the query's only link to the stored formats. */
#ifndef OP_QUERY_READERS_H
#define OP_QUERY_READERS_H

#include "libop/profile/reader.h"

typedef OP_VEC(const struct op_session_reader *) op_reader_vec;

/* Fills an empty @found with the readers that recognise @location. It is an error if none does. */
op_must_check struct op_error *op_find_readers(const char *location, op_reader_vec *found);

#endif
