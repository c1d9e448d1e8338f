// SPDX-License-Identifier: GPL-2.0-or-later
/* Lists of strings, for the words of a specification and the values of options. */
#include "libop/base/buffer.h"
#include "libop/query/query.h"

struct op_error *op_words_add(struct op_words *words, const char *word)
{
	char *copy = op_vec_reserve(words, 1) ? strdup(word) : NULL;

	return copy ? op_vec_push(words, copy) : op_error_nomem();
}

struct op_error *op_words_split(struct op_words *words, const char *list)
{
	op_auto_buffer struct op_buffer item = { 0 };

	for (const char *c = list;; c++) {
		if (*c && *c != ',') {
			c += c[0] == '\\' && c[1] == ',';
			op_put_bytes(&item, c, 1);
			continue;
		}
		OP_TRY(op_buffer_error(&item));
		if (item.size)
			OP_TRY(op_words_add(words, item.data));
		if (!*c)
			return NULL;
		op_buffer_cut(&item, 0);
	}
}

bool op_words_have(const struct op_words *words, const char *word)
{
	op_vec_each(known, words)
		if (!strcmp(*known, word))
			return true;
	return false;
}

void op_words_deinit(struct op_words *words)
{
	op_vec_each(word, words)
		free(*word);
	op_vec_deinit(words);
}
