// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/settings/daemonrc.h"

#include <ctype.h>
#include <iconv.h>
#include <strings.h>

#include "libop/base/search.h"
#include "libop/base/text.h"
#include "libop/base/units.h"

#define COUNT_KEY "NR_CHOSEN"
#define BLANKS " \t\f\v"

/* An item of a list that is written as one numbered line per item, such as CHOSEN_EVENTS_0. */
struct item {
	enum op_key key;
	uint64_t index;
	uint32_t line;
	const char *value;
};

struct parser {
	struct op_settings *settings;
	struct op_rc_lines *lines;
	const struct op_notices *notices;
	const char *name;
	uint32_t line;
	OP_VEC(struct item) items;
	uint64_t n_chosen;
	uint32_t n_chosen_line;
};

static bool is_numbered(const struct op_key_info *k)
{
	return k->type == OP_TYPE_LIST && !k->always;
}

/* Windows editors save UTF-16, with a byte order mark. */
static op_must_check struct op_error *decode(const char *data, size_t size, struct op_buffer *text)
{
	if (size < 2 || (memcmp(data, "\xff\xfe", 2) != 0 && memcmp(data, "\xfe\xff", 2) != 0)) {
		op_put_bytes(text, data, size);
		return op_buffer_error(text);
	}

	size_t room = 2 * size;
	char *from = (char *)data, *to = op_buffer_extend(text, room);
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	bool usable = (intptr_t)converter != -1;
	bool converted = to && usable && iconv(converter, &from, &size, &to, &room) != (size_t)-1;

	if (usable)
		iconv_close(converter);
	if (!converted)
		return op_error_new(EILSEQ, "save it as UTF-8", "cannot be read as UTF-16");
	op_buffer_cut(text, text->size - room);
	return NULL;
}

/*
 * Returns the length of the blank at @text, or 0. Blanks include the invisible characters that
 * pasting leaves behind: the byte order mark, the no-break space and the zero-width space.
 */
static size_t blank_length(const char *text)
{
	static const char *const invisible[] = { OP_BYTE_ORDER_MARK, "\xc2\xa0", "\xe2\x80\x8b" };

	for (size_t i = 0; i < OP_ARRAY_SIZE(invisible); i++)
		if (op_starts_with(text, invisible[i]))
			return strlen(invisible[i]);
	return *text && strchr(BLANKS, *text);
}

static char *skip_blanks(char *text)
{
	for (size_t n; (n = blank_length(text));)
		text += n;
	return text;
}

/* Undoes a shell's quoting in place, and drops a comment. Nothing is expanded. */
static op_must_check struct op_error *unquote(char *value)
{
	char *from = skip_blanks(value), *to = value, *end = value, quote = 0;
	bool after_blank = true;

	while (*from && (quote || !after_blank || *from != '#')) {
		size_t blank = quote ? 0 : blank_length(from);

		after_blank = blank;
		if (blank) {
			memmove(to, from, blank);
			to += blank;
			from += blank;
			continue;
		}
		if (*from == '\\' && quote != '\'' && from[1] && strchr("\\\"'$` #", from[1])) {
			*to++ = from[1];
			from += 2;
		} else if (quote ? *from == quote : *from == '"' || *from == '\'') {
			quote ^= *from++;
		} else {
			*to++ = *from++;
		}
		end = to;
	}
	*end = '\0';
	return quote ? op_error_new(EINVAL, "close it", "a quote is left open") : NULL;
}

static op_must_check struct op_error *parse_event_count(struct parser *p, const char *value)
{
	p->n_chosen_line = *value ? p->line : 0;
	if (*value && (!op_parse_u64(value, 10, &p->n_chosen) || p->n_chosen > OP_EVENTS_MAX))
		return op_error_new(EINVAL, "give the number of CHOSEN_EVENTS lines",
				    COUNT_KEY ": bad value '%.200s'", value);
	return NULL;
}

static op_must_check struct op_error *set_value(struct parser *p, enum op_key key,
						const char *value)
{
	p->lines->key[key] = p->line;
	return *value ? op_error_wrap(op_key_set(p->settings, key, value), "%s", op_keys[key].rc) :
			NULL;
}

static op_must_check struct op_error *parse_assignment(struct parser *p, const char *name,
						       const char *value)
{
	for (int key = 0; key < OP_KEY_COUNT && op_keys[key].rc; key++) {
		const struct op_key_info *k = &op_keys[key];
		size_t length = strlen(k->rc);
		struct item item = { .key = key, .line = p->line, .value = value };

		if (!is_numbered(k) && op_is_spelling(k->rc, name)) {
			op_key_reset(p->settings, key);
			return set_value(p, key, value);
		}
		if (is_numbered(k) && !strncasecmp(name, k->rc, length) && name[length] == '_' &&
		    op_parse_u64(name + length + 1, 10, &item.index))
			return op_vec_push(&p->items, item);
	}
	if (op_is_spelling(COUNT_KEY, name))
		return parse_event_count(p, value);
	/* OProfile wrote these for hardware and hypervisors that are gone. */
	if (op_is_spelling("XENIMAGE|XEN_RANGE|ACTIVE_DOMAINS", name) ||
	    op_starts_with(name, "IBS_") || op_starts_with(name, "S390_"))
		return NULL;
	return op_error_new(EINVAL, "remove the line; 'man opcontrol' lists the keys",
			    "unknown key %.200s", name);
}

static op_must_check struct op_error *parse_line(struct parser *p, char *line)
{
	char *name = skip_blanks(line);

	if (!*name || *name == '#' || *name == ';')
		return NULL;
	if (op_starts_with(name, "export") && blank_length(name + strlen("export")))
		name = skip_blanks(name + strlen("export"));

	char *end = name;

	while (isalnum((unsigned char)*end) || *end == '_' || *end == '-')
		end++;

	char *equals = skip_blanks(end);

	if (end == name || *equals != '=')
		return op_error_new(EINVAL, "write KEY=value, or put # in front",
				    "cannot understand '%.200s'", name);
	*end = '\0';
	OP_TRY(unquote(equals + 1));
	return parse_assignment(p, name, equals + 1);
}

OP_DEFINE_ORDER(compare_items, struct item,
		op_cmp(a->key, b->key) ?: (op_cmp(a->index, b->index) ?: op_cmp(a->line, b->line)))

static op_must_check struct op_error *apply_item(struct parser *p, const struct item *item)
{
	size_t first = p->settings->events.n;

	p->line = item->line;
	if (item->key == OP_KEY_EVENTS && p->n_chosen_line && item->index >= p->n_chosen) {
		op_warnf(p->notices, EINVAL, "raise that, or remove the line",
			 "%s, line %u: this event is ignored, as it is past " COUNT_KEY, p->name,
			 p->line);
		return NULL;
	}
	OP_TRY(set_value(p, item->key, item->value));
	for (size_t i = first; i < op_min(p->settings->events.n, (size_t)OP_EVENTS_MAX); i++)
		p->lines->event[i] = p->line;
	return NULL;
}

/* Numbered lines may come in any order. If two have the same number, the later one wins. */
static op_must_check struct op_error *apply_items(struct parser *p)
{
	op_vec_sort(&p->items, compare_items);
	for (size_t i = 0; i < p->items.n; i++) {
		const struct item *item = &p->items.v[i];

		if (i + 1 == p->items.n || item[1].key != item->key || item[1].index != item->index)
			OP_TRY(apply_item(p, item));
	}
	if (p->n_chosen_line && p->settings->events.n < p->n_chosen)
		op_warnf(p->notices, EINVAL, "correct it, or remove the line",
			 "%s, line %u: " COUNT_KEY " is above the number of events given", p->name,
			 p->n_chosen_line);
	return NULL;
}

static op_must_check struct op_error *parse_lines(struct parser *p, char *text, const char *end)
{
	while (text < end) {
		char *stop = text + strcspn(text, "\r\n");
		char *next = stop + 1 + op_starts_with(stop, "\r\n");

		p->line++;
		if (!*stop && stop < end)
			return op_error_new(EILSEQ, "save the file as UTF-8",
					    "there is a NUL byte");
		*stop = '\0';
		OP_TRY(parse_line(p, text));
		text = next;
	}
	return apply_items(p);
}

struct op_error *op_daemonrc_parse(const char *name, const void *data, size_t size,
				   struct op_settings *settings, struct op_rc_lines *lines,
				   const struct op_notices *notices)
{
	struct parser p = {
		.settings = settings, .lines = lines, .notices = notices, .name = name
	};
	op_auto_buffer struct op_buffer text = { 0 };

	*lines = (struct op_rc_lines){ 0 };
	OP_TRY(op_error_wrap(decode(data, size, &text), "%s", name));

	struct op_error *err = text.size ? parse_lines(&p, text.data, text.data + text.size) : NULL;

	op_vec_deinit(&p.items);
	return op_error_wrap(err, "%s, line %u", name, p.line);
}

static op_must_check struct op_error *
put_line(struct op_buffer *to, const struct op_settings *settings, enum op_key key, size_t index)
{
	const struct op_key_info *k = &op_keys[key];
	op_auto_buffer struct op_buffer value = { 0 };

	if (is_numbered(k)) {
		op_put_format(to, "%s_%zu=", k->rc, index);
		op_key_put(&value, settings, key, index);
	} else {
		op_put_format(to, "%s=", k->rc);
		op_key_put_all(&value, settings, key);
	}
	if (strpbrk(op_buffer_text(&value), "\r\n"))
		return op_error_new(EINVAL, "choose another name",
				    "--%s: a value with a line break cannot be stored", k->option);
	op_put_shell_word(to, op_buffer_text(&value));
	op_put_text(to, "\n");
	return op_buffer_error(&value);
}

struct op_error *op_daemonrc_format(const struct op_settings *settings, struct op_buffer *to)
{
	for (int key = 0; key < OP_KEY_COUNT && op_keys[key].rc; key++) {
		size_t n = op_keys[key].always ? 1 : op_key_length(settings, key);

		for (size_t i = 0; i < n; i++)
			OP_TRY(put_line(to, settings, key, i));
		if (key == OP_KEY_EVENTS)
			op_put_format(to, COUNT_KEY "=%zu\n", n);
		if (key == OP_KEY_KERNEL_RANGE)
			op_put_text(to, "XENIMAGE=none\n");
	}
	return op_buffer_error(to);
}
