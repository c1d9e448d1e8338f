// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/base/spelling.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdint.h>

#include "libop/base/vec.h"

#define WORD_MAX 64

static bool is_alike(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* This is the optimal string alignment distance. */
unsigned int op_count_typos(const char *typed, size_t typed_size, const char *meant,
			    size_t meant_size)
{
	unsigned int d[WORD_MAX + 1][WORD_MAX + 1], allowed = meant_size < 5 ? 1 : 2;

	if (typed_size > WORD_MAX || meant_size > WORD_MAX)
		return OP_TOO_DIFFERENT;
	for (size_t i = 0; i <= typed_size; i++) {
		for (size_t j = 0; j <= meant_size; j++) {
			d[i][j] = (unsigned int)(i + j);
			if (!i || !j)
				continue;
			d[i][j] = op_min(d[i - 1][j], d[i][j - 1]) + 1;
			d[i][j] = op_min(d[i][j],
					 d[i - 1][j - 1] + !is_alike(typed[i - 1], meant[j - 1]));
			if (i > 1 && j > 1 && is_alike(typed[i - 1], meant[j - 2]) &&
			    is_alike(typed[i - 2], meant[j - 1]))
				d[i][j] = op_min(d[i][j], d[i - 2][j - 2] + 1);
		}
	}
	return d[typed_size][meant_size] <= allowed ? d[typed_size][meant_size] : OP_TOO_DIFFERENT;
}
