// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/v8/classes.h"

#include <string.h>

#include "libop/runtime/v8/heap.h"

enum {
	END = -1,
	DEPTH_MAX = 512,
	WORD_MAX = 128,
	METHODS_MAX = 32768,
	NAMES_MAX = 128 << 10,
};

/* Besides these, a token is a character of punctuation. */
enum {
	TOKEN_WORD = 256,
	TOKEN_VALUE, /* a literal, after which a slash divides */
	TOKEN_CLASS,
};

struct js_word {
	uint32_t n;
	uint16_t units[WORD_MAX];
};

struct js_bracket {
	char closer; /* a backquote for the braces in a template */
	bool is_condition; /* as after "if", so that a statement follows it */
	bool awaits_class; /* the next brace in it opens the body of @next_class */
	uint32_t class_name, next_class; /* OP_NONE if there is none */
};

struct js_lexer {
	struct op_v8_source *source;
	struct op_v8_classes *out;
	int last; /* the token before this one */
	struct js_word word; /* the latest one */
	bool is_property; /* that word follows a dot */
	bool is_assigned; /* the last token is the "=" after that word */
	struct js_bracket *top, brackets[DEPTH_MAX];
};

static inline int peek(struct js_lexer *l)
{
	return l->source->next < l->source->end || l->source->refill(l->source) ? *l->source->next :
										  END;
}

static inline int take(struct js_lexer *l)
{
	int c = peek(l);

	if (c != END)
		l->source->next++;
	return c;
}

static bool is_space(int c)
{
	return (c >= 0 && c <= ' ') || c == 0xa0 || c == 0xfeff || c == 0x2028 || c == 0x2029;
}

static inline bool is_in_word(int c)
{
	return (unsigned int)((c | 0x20) - 'a') < 26 || (unsigned int)(c - '0') < 10 || c == '_' ||
	       c == '$' || c == '#' || c == '\\' || (c > 0x7f && !is_space(c));
}

/* Whether the latest word is one of the keywords in @list, each of which ends with a space. */
static bool is_keyword(const struct js_lexer *l, const char *list)
{
	for (; !l->is_property && *list; list = strchr(list, ' ') + 1) {
		uint32_t i = 0;

		while (i < l->word.n && list[i] == l->word.units[i])
			i++;
		if (i == l->word.n && list[i] == ' ')
			return true;
	}
	return false;
}

static void skip_line(struct js_lexer *l)
{
	for (int c = 0; c != END && c != '\n' && c != '\r';)
		c = take(l);
}

static void skip_comment(struct js_lexer *l)
{
	take(l);
	for (int c = 0; c != END && (c != '*' || peek(l) != '/');)
		c = take(l);
	take(l);
}

/* Skips the rest of a string, or of a regular expression. */
static bool skip_literal(struct js_lexer *l, int closer)
{
	bool is_in_set = false;

	for (int c; (c = take(l)) != closer || is_in_set;) {
		if (c == END || c == '\n')
			return false;
		if (c == '\\' && take(l) == '\r' && peek(l) == '\n')
			take(l);
		if (closer == '/' && (c == '[' || c == ']'))
			is_in_set = c == '[';
	}
	l->last = TOKEN_VALUE;
	return true;
}

static bool open_bracket(struct js_lexer *l, char closer)
{
	struct js_bracket inner = { .closer = closer, .class_name = OP_NONE };

	if (l->top == l->brackets + DEPTH_MAX - 1)
		return false;
	if (closer == '}' && l->top->awaits_class) {
		inner.class_name = l->top->next_class;
		l->top->awaits_class = false;
	}
	inner.is_condition =
		closer == ')' && l->last == TOKEN_WORD && is_keyword(l, "if while for with ");
	*++l->top = inner;
	l->last = '(';
	return true;
}

static bool skip_template(struct js_lexer *l)
{
	for (int c; (c = take(l)) != '`';) {
		if (c == END)
			return false;
		if (c == '\\')
			take(l);
		if (c == '$' && peek(l) == '{')
			return take(l) && open_bracket(l, '`');
	}
	l->last = TOKEN_VALUE;
	return true;
}

static bool close_bracket(struct js_lexer *l, int c)
{
	const struct js_bracket *inner = l->top;

	if (inner == l->brackets)
		return false;
	l->top--;
	if (inner->closer == '`' && c == '}')
		return skip_template(l);
	l->last = c == '}' || inner->is_condition ? ';' : TOKEN_VALUE;
	return inner->closer == c;
}

/* Makes the latest word the name of the class whose body comes next. */
static bool name_class(struct js_lexer *l)
{
	char name[3 * WORD_MAX + 1];
	__auto_type names = &l->out->names;

	op_v8_encode(l->word.units, l->word.n, name, sizeof(name));

	size_t size = strlen(name) + 1;

	if (names->n + size > NAMES_MAX || !op_vec_reserve(names, size))
		return false;
	l->top->next_class = (uint32_t)names->n;
	memcpy(names->v + names->n, name, size);
	names->n += size;
	return true;
}

static bool take_word(struct js_lexer *l, int c)
{
	bool may_be_named = l->is_assigned && !l->is_property;
	struct js_word variable;

	if (may_be_named && c == 'c')
		variable = l->word;
	l->is_property = l->last == '.';
	l->word.units[0] = (uint16_t)c;
	for (l->word.n = 1; is_in_word(peek(l)); l->source->next++)
		if (l->word.n < WORD_MAX)
			l->word.units[l->word.n++] = *l->source->next;
	if (l->last == TOKEN_CLASS) {
		l->last = TOKEN_WORD;
		l->top->awaits_class = true;
		return is_keyword(l, "extends ") || name_class(l);
	}
	l->last = c == 'c' && is_keyword(l, "class ") ? TOKEN_CLASS : TOKEN_WORD;
	if (l->last != TOKEN_CLASS)
		return true;
	l->top->next_class = OP_NONE;
	if (!may_be_named)
		return true;
	/* A class without a name takes that of the variable to which it is assigned. */
	l->word = variable;
	return name_class(l);
}

static bool open_parenthesis(struct js_lexer *l)
{
	const struct op_v8_source *s = l->source;
	struct op_v8_method method = { .position =
					       s->end_position - (uint32_t)(s->end - s->next) - 1,
				       .class_name = l->top->class_name };

	if (method.class_name != OP_NONE &&
	    (l->out->methods.n == METHODS_MAX || op_failed(op_vec_push(&l->out->methods, method))))
		return false;
	return open_bracket(l, ')');
}

static bool starts_regexp(const struct js_lexer *l)
{
	if (l->last != TOKEN_WORD)
		return l->last != TOKEN_VALUE;
	return is_keyword(l, "return typeof case in of void delete throw else do yield await ");
}

static bool take_token(struct js_lexer *l, int c)
{
	switch (c) {
	case '"':
	case '\'':
		return skip_literal(l, c);
	case '`':
		return skip_template(l);
	case '(':
		return open_parenthesis(l);
	case '[':
		return open_bracket(l, ']');
	case '{':
		l->top->awaits_class |= l->last == TOKEN_CLASS;
		return open_bracket(l, '}');
	case ')':
	case ']':
	case '}':
		return close_bracket(l, c);
	default:
		break;
	}
	if (is_in_word(c))
		return take_word(l, c);
	if (c == '/' && starts_regexp(l))
		return skip_literal(l, c);
	l->last = (c == '+' || c == '-') && l->last == c ? TOKEN_VALUE : c;
	return true;
}

bool op_v8_find_classes(struct op_v8_source *source, struct op_v8_classes *out)
{
	struct js_lexer l = { .source = source, .out = out, .last = ';' };

	l.top = l.brackets;
	l.top->class_name = OP_NONE;
	for (int c; (c = take(&l)) != END;) {
		if (is_space(c))
			continue;
		if ((c == '/' && peek(&l) == '/') || (c == '#' && peek(&l) == '!')) {
			skip_line(&l);
		} else if (c == '/' && peek(&l) == '*') {
			skip_comment(&l);
		} else {
			bool assigns = c == '=' && l.last == TOKEN_WORD;

			if (!take_token(&l, c))
				return false;
			l.is_assigned = assigns;
		}
	}
	return l.top == l.brackets;
}
