/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The two jobs of opimport. */
#ifndef OP_UTILS_OPIMPORT_OPIMPORT_H
#define OP_UTILS_OPIMPORT_OPIMPORT_H

#include "libop/base/error.h"

struct op_import_args {
	const char *input;
	char *abi, *output;
	int force, verbose;
	char *session_dir, *image_path, *root;
	int separate_thread;
};

op_must_check struct op_error *op_convert_sample_file(const struct op_import_args *args);
op_must_check struct op_error *op_import_session(const struct op_import_args *args);

#endif
