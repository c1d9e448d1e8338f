/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The reader of our own sessions. It takes no lock, and sees what had been committed when it
 * looked. It accepts any directory and ignores the entries that are not segments. A segment in a
 * newer major format is an error.
 */
#ifndef OP_STORE_READ_H
#define OP_STORE_READ_H

#include "libop/profile/reader.h"

extern const struct op_session_reader op_store_reader;

#endif
