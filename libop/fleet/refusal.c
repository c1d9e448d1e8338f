// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/fleet/refusal.h"

#include <string.h>

#include "libop/base/text.h"

#define CODE "Code: "
#define TEXT_MAX 300

/* ClickHouse's own names and numbers. */
enum clickhouse_error {
	ATTEMPT_TO_READ_AFTER_EOF = 32,
	UNKNOWN_TABLE = 60,
	UNKNOWN_DATABASE = 81,
	READONLY = 164,
	BAD_GET = 170,
	UNKNOWN_USER = 192,
	WRONG_PASSWORD = 193,
	REQUIRED_PASSWORD = 194,
	IP_ADDRESS_NOT_ALLOWED = 195,
	SOCKET_TIMEOUT = 209,
	NETWORK_ERROR = 210,
	MEMORY_LIMIT_EXCEEDED = 241,
	ALL_CONNECTION_TRIES_FAILED = 279,
	DATABASE_ACCESS_DENIED = 291,
	ALL_REPLICAS_ARE_STALE = 369,
	QUERY_IS_PROHIBITED = 392,
	ACCESS_DENIED = 497,
	AUTHENTICATION_FAILED = 516,
	CLUSTER_DOESNT_EXIST = 701,
};

/* Appends the server's own words as one line, without their wrapping and their repetitions. */
static void put_words(struct op_buffer *b, const char *text, const char *password)
{
	static const char *const noise[] = { ", e.what() = DB::NetException",
					     ", e.what() = DB::Exception", "e.displayText() = ",
					     "DB::NetException: ", "DB::Exception: " };
	size_t start = b->size;

	while (*text && b->size - start < TEXT_MAX) {
		size_t skip = password && *password && op_starts_with(text, password) ?
				      strlen(password) :
				      0;

		op_put_text(b, skip ? "***" : "");
		for (size_t i = 0; i < OP_ARRAY_SIZE(noise) && !skip; i++)
			skip = op_starts_with(text, noise[i]) ? strlen(noise[i]) : 0;
		if (!skip && (unsigned char)*text > ' ')
			op_put_bytes(b, text, 1);
		else if (!skip && b->size > start && (unsigned char)text[1] > ' ')
			op_put_text(b, " ");
		text += skip ?: 1;
	}
}

/* Appends each "HOST:PORT" of @text once. Those are the replicas that the server tried. */
static void put_addresses(struct op_buffer *b, const char *text)
{
	/* The account of an insert goes on to list every shard. */
	const char *end = strstr(text, "Insertion status") ?: text + strlen(text);

	while (text < end && b->size < TEXT_MAX) {
		size_t size = strcspn(text, " ()\n,'");
		const char *colon = memrchr(text, ':', size);
		size_t digits = colon ? strspn(colon + 1, "0123456789") : 0;

		if (digits && colon > text) {
			size_t length = (size_t)(colon + 1 - text) + digits;

			if (!memmem(op_buffer_text(b), b->size, text, length))
				op_put_format(b, "%s%.*s", b->size ? ", " : "",
					      (int)op_min(length, (size_t)TEXT_MAX), text);
		}
		text += size ?: 1;
	}
}

static op_must_check struct op_error *shard_is_down(const char *url, const char *text,
						    const char *words)
{
	op_auto_buffer struct op_buffer replicas = { 0 };

	put_addresses(&replicas, text);
	return op_error_new(EHOSTDOWN, "start it, and try again",
			    "a shard of %s does not answer: %s", url,
			    replicas.size ? replicas.data : words);
}

struct op_error *op_fleet_refusal(const char *url, const char *password, long status,
				  const char *text)
{
	op_auto_buffer struct op_buffer line = { 0 };
	long code = op_starts_with(text, CODE) ? strtol(text + strlen(CODE), NULL, 10) : 0;

	put_words(&line, text, password);

	const char *words = op_buffer_text(&line);

	switch (code ?: status == 401 || status == 403 ? AUTHENTICATION_FAILED : 0) {
	case 0:
		if (status >= 500)
			return op_error_new(EHOSTDOWN, "check the server behind that proxy",
					    "%s answers with HTTP status %ld", url, status);
		return op_error_new(
			EPROTO, "give the URL of its HTTP port (8123, or 8443 for https)",
			"%s answers with HTTP status %ld, and not as ClickHouse does", url, status);
	case UNKNOWN_USER:
	case WRONG_PASSWORD:
	case REQUIRED_PASSWORD:
	case AUTHENTICATION_FAILED:
		return op_error_new(
			EACCES,
			"put the user in the URL, as USER@HOST, and the password in --password-file or OPROF_FLEET_PASSWORD",
			"%s refuses the user or the password", url);
	case READONLY:
	case IP_ADDRESS_NOT_ALLOWED:
	case DATABASE_ACCESS_DENIED:
	case QUERY_IS_PROHIBITED:
	case ACCESS_DENIED:
		return op_error_new(EACCES, "see ACCOUNTS in 'man opsend'",
				    "the account at %s lacks a right: %s", url, words);
	case UNKNOWN_TABLE:
	case UNKNOWN_DATABASE:
		return op_error_new(ENOENT,
				    "check the URL, or make them with 'opsend --to=URL --init'",
				    "%s lacks oprof's tables: %s", url, words);
	case BAD_GET:
	case CLUSTER_DOESNT_EXIST:
		return op_error_new(EINVAL,
				    "name one that is in the server's table system.clusters",
				    "%s has no such cluster: %s", url, words);
	case ATTEMPT_TO_READ_AFTER_EOF:
	case SOCKET_TIMEOUT:
	case NETWORK_ERROR:
	case ALL_CONNECTION_TRIES_FAILED:
		return shard_is_down(url, text, words);
	case ALL_REPLICAS_ARE_STALE:
		return op_error_new(
			ESTALE, "start its other replicas and ZooKeeper, and let it catch up",
			"a shard of %s has no replica that is up to date: %s", url, words);
	case MEMORY_LIMIT_EXCEEDED:
		return op_error_new(
			EHOSTDOWN,
			"select a shorter time or fewer hosts, or raise the account's max_memory_usage",
			"%s has run out of memory: %s", url, words);
	default:
		return op_error_new(EHOSTDOWN, "see the server's log", "%s refuses: %s", url,
				    words);
	}
}
