/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The members of the JSON export that --processes and --threads add. */
#ifndef OP_UTILS_OPREPORT_EXPORT_JSON_TASKS_H
#define OP_UTILS_OPREPORT_EXPORT_JSON_TASKS_H

#include "libop/base/buffer.h"
#include "libop/query/result.h"

op_must_check struct op_error *op_json_processes(struct op_buffer *b,
						 const struct op_result *result);
op_must_check struct op_error *op_json_threads(struct op_buffer *b, const struct op_result *result);

#endif
