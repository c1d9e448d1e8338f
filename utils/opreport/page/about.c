// SPDX-License-Identifier: GPL-2.0-or-later
/* Tells the page's reader what the command line left out, and what the sides of a comparison are. */
#include "utils/opreport/export/json_writer.h"
#include "utils/opreport/page/data.h"

enum spec_part {
	COMMON_WORDS,
	OLD_WORDS,
	NEW_WORDS
};

static void put_word(struct op_buffer *text, const char *prefix, const char *word)
{
	if (word)
		op_put_format(text, "%s%s%s", text->size ? " " : "", prefix, word);
}

static void put_list(struct op_buffer *text, const char *option, const struct op_words *names)
{
	op_vec_each(name, names)
		if (name == names->v)
			put_word(text, option, *name);
		else
			op_put_format(text, ",%s", *name);
}

/* The options that each side of a comparison may have for itself. */
static void put_filters(struct op_buffer *text, const struct op_query *query)
{
	put_word(text, "--focus=", query->focus);
	put_word(text, "--ignore=", query->ignore);
	put_list(text, "--include-symbols=", &query->include_symbols);
	put_list(text, "--exclude-symbols=", &query->exclude_symbols);
	put_word(text, "", query->exclude_dependent ? "--exclude-dependent" : NULL);
}

/* Returns whether @spec is a comparison. */
static bool put_words(struct op_buffer *text, const struct op_words *spec, enum spec_part wanted)
{
	enum spec_part part = COMMON_WORDS, last_side = COMMON_WORDS;

	op_vec_each(word, spec) {
		if (!strcmp(*word, "{") || !strcmp(*word, "{}"))
			part = ++last_side;
		if (!strcmp(*word, "}") || !strcmp(*word, "{}"))
			part = COMMON_WORDS;
		else if (part == wanted && strcmp(*word, "{") != 0)
			put_word(text, "", *word);
	}
	return last_side != COMMON_WORDS;
}

static void put_side(struct op_buffer *b, const char *key, const struct op_query *asked,
		     enum spec_part part)
{
	const struct op_query *own = part == OLD_WORDS ? asked->old : asked;
	op_auto_buffer struct op_buffer text = { 0 };

	if (!put_words(&text, &asked->spec, part))
		return;
	if (asked->old) {
		put_word(&text, "--session-dir=", own->session_dir);
		put_filters(&text, own);
	}
	op_json_text(b, key, op_buffer_text(&text));
	b->failed |= text.failed;
}

void op_page_put_about(struct op_buffer *b, const struct op_query *asked, bool served)
{
	op_auto_buffer struct op_buffer text = { 0 };

	put_words(&text, &asked->spec, COMMON_WORDS);
	if (!asked->old)
		put_filters(&text, asked);
	if (asked->hide)
		put_word(&text, "--hide=", asked->hide == OP_HIDE_KERNEL ? "kernel" : "libraries");
	put_word(&text, "", asked->native ? "--native" : NULL);
	op_json_open(b, "about", "{");
	op_json_bool(b, "served", served);
	op_json_text(b, "selection", op_buffer_text(&text));
	put_side(b, "old_side", asked, OLD_WORDS);
	put_side(b, "new_side", asked, NEW_WORDS);
	op_put_text(b, "}");
	b->failed |= text.failed;
}
