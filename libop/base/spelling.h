/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the word that a user probably meant. */
#ifndef OP_BASE_SPELLING_H
#define OP_BASE_SPELLING_H

#include <limits.h>
#include <stddef.h>

#define OP_TOO_DIFFERENT UINT_MAX

/*
 * Counts the slips that make @typed of @meant: letters added, dropped, changed or swapped, in any
 * case. Returns OP_TOO_DIFFERENT for more than two, or more than one in a word under five letters,
 * and for words of more than 64 bytes.
 */
unsigned int op_count_typos(const char *typed, size_t typed_size, const char *meant,
			    size_t meant_size);

#endif
