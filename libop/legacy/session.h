/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The reader of OProfile's sessions: formats 0x11 to 0x13, in either word size and byte order. */
#ifndef OP_LEGACY_SESSION_H
#define OP_LEGACY_SESSION_H

#include "libop/profile/reader.h"

extern const struct op_session_reader op_legacy_reader;

#endif
