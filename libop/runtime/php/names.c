// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads the names of a function, and accepts them if they still are what the recipe saw. */
#include <stdio.h>
#include <string.h>

#include "libop/base/hash.h"
#include "libop/runtime/php/php.h"

enum {
	STRING_MAX = 4096,
	NAMING_PARTS = 4,
	/* A memo's address is the check of its contents, and its check is one of these. */
	MEMO_STRING = 1,
	MEMO_FUNCTION,
};

struct php_string_header {
	uint32_t references, flags;
	uint64_t hash, length;
};

/* This is DJBX33A, with the top bit set. */
static uint64_t hash_as_php(const char *bytes, size_t length)
{
	uint64_t hash = 5381;

	for (size_t i = 0; i < length; i++)
		hash = hash * 33 + (uint64_t)bytes[i];
	return hash | 1ULL << 63;
}

static uint64_t mix_as_recipe(const char *bytes, size_t length)
{
	uint64_t mix = length;

	for (size_t at = 0, n; at < length; at += n) {
		uint64_t word = 0;

		n = length - at < sizeof(word) ? 1 : sizeof(word);
		memcpy(&word, bytes + at, n);
		mix = mix * OP_RECIPE_MIX + word;
	}
	return mix;
}

static bool is_as_seen(const struct op_php_string *string, const struct php_string_header *header,
		       const char *bytes)
{
	uint64_t hash = hash_as_php(bytes, header->length);

	if (string->check)
		return string->check == hash ||
		       string->check == mix_as_recipe(bytes, header->length);
	/* A worker may never have touched a page of opcache's, whose strings do not change. */
	return (header->flags & OP_PHP_STRING_PERMANENT) == OP_PHP_STRING_PERMANENT &&
	       header->hash == hash;
}

/* Returns "" if there is no such string, and NULL if it is gone. @bytes may hold the result. */
static const char *read_string(struct op_runtime *runtime, const struct op_php_string *string,
			       char bytes[static STRING_MAX])
{
	struct php_string_header header;

	if (!string->address)
		return "";

	char *kept = string->check ? op_memo_find(runtime, string->check, MEMO_STRING) : NULL;

	if (kept)
		return kept;
	if (!op_remote_read(runtime->memory, string->address, &header, sizeof(header)) ||
	    header.length >= STRING_MAX ||
	    !op_remote_read(runtime->memory, string->address + sizeof(header), bytes,
			    header.length) ||
	    !is_as_seen(string, &header, bytes))
		return NULL;
	/* The name of an anonymous class ends at a NUL of its own. */
	bytes[header.length] = '\0';
	if (string->check)
		kept = op_memo_add(runtime, string->check, MEMO_STRING, strlen(bytes) + 1);
	return kept ? memcpy(kept, bytes, strlen(bytes) + 1) : bytes;
}

/* Before 8.4 a closure's name has its namespace, and since then its line. Both are left out. */
static const char *plain_name(const char *name)
{
	return strstr(name, "{closure") ? "{closure}" : name;
}

static uint32_t read_function(struct op_runtime *runtime, const struct op_php_function *function)
{
	char bytes[3][STRING_MAX], qualified[OP_RUNTIME_NAME_MAX];
	const char *name = read_string(runtime, &function->name, bytes[0]);
	const char *class_name = read_string(runtime, &function->class_name, bytes[1]);
	const char *file = read_string(runtime, &function->file, bytes[2]);

	if (!name || !class_name || !file)
		return op_runtime_unknown(OP_LANGUAGE_PHP);
	/* A file that a method includes has that method's scope. */
	if (!*name)
		strcpy(qualified, "{main}");
	else
		snprintf(qualified, sizeof(qualified), "%.500s%s%.500s", class_name,
			 *class_name ? "::" : "", plain_name(name));
	return op_runtime_function(runtime, OP_LANGUAGE_PHP, qualified, file,
				   (uint32_t)function->first_line);
}

/* Garbage can give each frame of each stack long names that fail their checks. */
static uint32_t learn(struct op_runtime *runtime, const struct op_php_function *function)
{
	struct op_php_state *state = runtime->state;

	if (!op_ration_allows(&state->naming, NAMING_PARTS, OP_NS_PER_S))
		return op_runtime_unknown(OP_LANGUAGE_PHP);

	uint64_t began = op_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	uint32_t number = read_function(runtime, function);

	op_ration_charge(&state->naming, NAMING_PARTS,
			 op_clock_ns(CLOCK_THREAD_CPUTIME_ID) - began);
	return number;
}

/* Returns false if the string is there but has no check. */
static bool add_to_key(uint64_t *key, const struct op_php_string *string)
{
	*key = op_hash_mix(*key, string->check);
	return string->check || !string->address;
}

uint32_t op_php_name(struct op_runtime *runtime, const struct op_php_function *function)
{
	uint64_t key = op_hash_mix(0, function->first_line);

	if (!add_to_key(&key, &function->name) || !add_to_key(&key, &function->class_name) ||
	    !add_to_key(&key, &function->file))
		return learn(runtime, function);

	uint32_t *kept = op_memo_find(runtime, key, MEMO_FUNCTION);

	if (kept)
		return *kept;

	uint32_t number = learn(runtime, function);

	if (number != op_runtime_unknown(OP_LANGUAGE_PHP))
		kept = op_memo_add(runtime, key, MEMO_FUNCTION, sizeof(*kept));
	if (kept)
		*kept = number;
	return number;
}
