// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/settings/keys.h"

#include <inttypes.h>

#include "libop/base/text.h"
#include "libop/base/units.h"

#define PPM_PER_PERCENT 10000

/* The layout that every OP_VEC(char *) in struct op_settings has. */
struct __attribute__((may_alias)) list {
	char **v;
	size_t n, cap;
};

static void *field(const struct op_settings *s, const struct op_key_info *k)
{
	return (char *)s + k->offset;
}

static uint64_t load_field(const struct op_settings *s, const struct op_key_info *k)
{
	if (k->size == sizeof(bool))
		return *(bool *)field(s, k);
	return k->size == sizeof(uint32_t) ? *(uint32_t *)field(s, k) : *(uint64_t *)field(s, k);
}

static uint64_t load(const struct op_settings *s, const struct op_key_info *k)
{
	return k->type == OP_TYPE_SWITCH && k->unit ? !!(load_field(s, k) & k->unit) :
						      load_field(s, k);
}

static void store(struct op_settings *s, const struct op_key_info *k, uint64_t value)
{
	if (k->type == OP_TYPE_SWITCH && k->unit)
		value = (load_field(s, k) & ~k->unit) | (value ? k->unit : 0);
	if (k->size == sizeof(bool))
		*(bool *)field(s, k) = value;
	else if (k->size == sizeof(uint32_t))
		*(uint32_t *)field(s, k) = (uint32_t)value;
	else
		*(uint64_t *)field(s, k) = value;
}

static uint64_t default_of(const struct op_key_info *k)
{
	struct op_settings defaults;

	op_settings_init(&defaults);
	return load(&defaults, k);
}

void op_key_reset(struct op_settings *s, enum op_key key)
{
	const struct op_key_info *k = &op_keys[key];

	if (k->type == OP_TYPE_TEXT) {
		free(*(char **)field(s, k));
		*(char **)field(s, k) = NULL;
	} else if (k->type == OP_TYPE_LIST) {
		struct list *list = field(s, k);

		op_vec_each(item, list)
			free(*item);
		op_vec_deinit(list);
	} else if (k->type == OP_TYPE_IDS) {
		op_vec_deinit((struct op_ids *)field(s, k));
	} else {
		store(s, k, default_of(k));
	}
}

size_t op_key_length(const struct op_settings *s, enum op_key key)
{
	const struct op_key_info *k = &op_keys[key];

	if (k->type == OP_TYPE_TEXT)
		return *(char **)field(s, k) != NULL;
	if (k->type == OP_TYPE_LIST)
		return ((struct list *)field(s, k))->n;
	if (k->type == OP_TYPE_IDS)
		return ((struct op_ids *)field(s, k))->n != 0;
	return load(s, k) != default_of(k);
}

static void put_words(struct op_buffer *to, const char *const *words, uint64_t bits,
		      const char *between)
{
	for (const char *before = ""; *words; words++, bits >>= 1) {
		if (bits & 1) {
			op_put_format(to, "%s%.*s", before, (int)strcspn(*words, "|"), *words);
			before = between;
		}
	}
}

static void put_scalar(struct op_buffer *to, const struct op_key_info *k, uint64_t value)
{
	if (k->type == OP_TYPE_BYTES)
		op_put_quantity(to, op_units_bytes, value);
	else if (k->type == OP_TYPE_TIME)
		op_put_quantity(to, op_units_ms, value * k->unit);
	else if (k->type == OP_TYPE_PERCENT)
		op_put_format(to, "%g", (double)value / PPM_PER_PERCENT);
	else if (k->type == OP_TYPE_CHOICE)
		op_put_text(to, k->words[value]);
	else if (k->type == OP_TYPE_WORDS)
		put_words(to, k->words, value, ",");
	else
		op_put_format(to, "%" PRIu64, value);
}

static void put_ids(struct op_buffer *to, const struct op_ids *ids)
{
	op_vec_each(id, ids)
		op_put_format(to, "%s%u", id == ids->v ? "" : ",", *id);
}

void op_key_put(struct op_buffer *to, const struct op_settings *s, enum op_key key, size_t index)
{
	const struct op_key_info *k = &op_keys[key];

	if (k->type == OP_TYPE_LIST)
		op_put_text(to, ((struct list *)field(s, k))->v[index]);
	else if (k->type == OP_TYPE_IDS)
		put_ids(to, field(s, k));
	else if (k->type != OP_TYPE_TEXT)
		put_scalar(to, k, load(s, k));
	else if (op_key_length(s, key))
		op_put_text(to, *(char **)field(s, k));
	else
		op_put_text(to, k->unset ? "none" : "");
}

void op_key_put_all(struct op_buffer *to, const struct op_settings *s, enum op_key key)
{
	size_t n = op_keys[key].type == OP_TYPE_LIST ? op_key_length(s, key) : 1;

	for (size_t i = 0; i < n; i++) {
		op_put_text(to, i ? "," : "");
		op_key_put(to, s, key, i);
	}
}

/* Returns a bit for each of @words that @text names, or for every word if @all. */
static uint64_t match_words(const char *const *words, const char *text, bool all)
{
	uint64_t bits = 0;

	for (int i = 0; words[i]; i++)
		if (all || op_is_spelling(words[i], text))
			bits |= 1U << i;
	return bits;
}

static bool parse_time(const struct op_key_info *k, const char *text, uint64_t *value)
{
	/* A bare number means seconds, except for --retain: it deletes data, so it needs a unit. */
	if (!op_parse_duration(text, k->unset ? 0 : 1000, value) || *value % k->unit)
		return false;
	*value /= k->unit;
	return true;
}

static bool parse_scalar(const struct op_key_info *k, const char *text, uint64_t *value)
{
	static const struct op_unit percent[] = { { "%", PPM_PER_PERCENT }, { 0 } };

	switch (k->type) {
	case OP_TYPE_SWITCH:
		*value = op_is_spelling("1|yes|true|on", text);
		return *value || op_is_spelling("0|no|false|off", text);
	case OP_TYPE_CHOICE:
		*value = (uint64_t)(ffs((int)match_words(k->words, text, false)) - 1);
		return (int64_t)*value >= 0;
	case OP_TYPE_WORDS:
		*value = match_words(k->words, text, op_is_spelling("all", text));
		return *value;
	case OP_TYPE_BYTES:
		return op_parse_u64(text, 0, value) ||
		       op_parse_quantity(text, op_units_bytes, 1, value);
	case OP_TYPE_TIME:
		return parse_time(k, text, value);
	case OP_TYPE_PERCENT:
		return op_parse_quantity(text, percent, PPM_PER_PERCENT, value);
	default:
		return op_parse_u64(text, 0, value);
	}
}

static op_must_check struct op_error *bad_value(const struct op_key_info *k, const char *text)
{
	static const char *const nouns[] = {
		[OP_TYPE_SWITCH] = "a number",	    [OP_TYPE_NUMBER] = "a whole number",
		[OP_TYPE_BYTES] = "a size",	    [OP_TYPE_TIME] = "a time with its unit,",
		[OP_TYPE_PERCENT] = "a percentage", [OP_TYPE_IDS] = "process IDs",
	};
	op_auto_buffer struct op_buffer cure = { 0 };

	if (k->words) {
		op_put_text(&cure, k->type == OP_TYPE_WORDS ? "choose from all, " : "choose from ");
		put_words(&cure, k->words, UINT64_MAX, ", ");
	} else {
		op_put_format(&cure, "give %s from ", nouns[k->type]);
		put_scalar(&cure, k, k->min);
		op_put_text(&cure, " to ");
		put_scalar(&cure, k, k->max);
	}
	return op_error_new(EINVAL, op_buffer_text(&cure), "bad value '%.200s'", text);
}

static op_must_check struct op_error *add_ids(struct op_ids *ids, const struct op_key_info *k,
					      const char *text)
{
	op_auto_free char *copy = strdup(text);
	uint64_t id;

	OP_TRY_ALLOC(copy);
	for (char *rest = copy, *item; (item = strsep(&rest, OP_ID_SEPARATORS));) {
		if (!*item)
			continue;
		if (!parse_scalar(k, item, &id) || id < k->min || id > k->max)
			return bad_value(k, item);
		if (ids->n >= OP_LIST_MAX)
			return op_error_new(E2BIG, "give fewer", "more than %d items", OP_LIST_MAX);
		OP_TRY(op_vec_push(ids, (uint32_t)id));
	}
	op_ids_sort_unique(ids);
	return NULL;
}

static op_must_check struct op_error *set_one(struct op_settings *s, enum op_key key,
					      const char *text)
{
	const struct op_key_info *k = &op_keys[key];
	uint64_t value;

	if (k->unset && op_is_spelling(k->unset, text)) {
		op_key_reset(s, key);
		return NULL;
	}
	if (k->type == OP_TYPE_IDS)
		return add_ids(field(s, k), k, text);
	if (k->type != OP_TYPE_TEXT && k->type != OP_TYPE_LIST) {
		if (!parse_scalar(k, text, &value) ||
		    (!k->words && (value < k->min || value > k->max)))
			return bad_value(k, text);
		store(s, k, k->type == OP_TYPE_WORDS ? load(s, k) | value : value);
		return NULL;
	}
	if (k->check)
		OP_TRY(k->check(text));

	op_auto_free char *copy = strdup(text);
	struct list *list = field(s, k);

	OP_TRY_ALLOC(copy);
	if (k->type == OP_TYPE_TEXT) {
		op_key_reset(s, key);
		*(char **)field(s, k) = op_take(copy);
		return NULL;
	}
	if (list->n >= OP_LIST_MAX)
		return op_error_new(E2BIG, "give fewer", "more than %d items", OP_LIST_MAX);
	return op_vec_push(list, op_take(copy));
}

struct op_error *op_key_set(struct op_settings *s, enum op_key key, const char *text)
{
	bool split = op_keys[key].commas || op_keys[key].type == OP_TYPE_WORDS;
	const char *blanks = split ? ", \t" : "";

	if (!text[strspn(text, op_keys[key].type == OP_TYPE_IDS ? OP_ID_SEPARATORS : blanks)])
		return op_error_new(EINVAL, "give one", "the value is empty");
	if (!split)
		return set_one(s, key, text);

	op_auto_free char *copy = strdup(text);

	OP_TRY_ALLOC(copy);
	for (char *rest = copy; rest;) {
		const char *item = op_trim(strsep(&rest, ","));

		if (*item)
			OP_TRY(set_one(s, key, item));
	}
	return NULL;
}
