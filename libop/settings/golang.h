/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether what is about to be profiled is a Go program, whose stacks need --go-stacks. */
#ifndef OP_SETTINGS_GOLANG_H
#define OP_SETTINGS_GOLANG_H

#include <stdbool.h>
#include <stdint.h>

bool op_is_go_file(const char *path);
bool op_is_go_process(uint32_t pid);

#endif
