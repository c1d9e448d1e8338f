// SPDX-License-Identifier: GPL-2.0-or-later
#include "utils/opreport/serve/access.h"

#include <string.h>
#include <sys/random.h>

#include "libop/base/text.h"

struct op_error *op_token_make(struct op_token *token)
{
	uint8_t bytes[OP_TOKEN_BYTES];

	if (getrandom(bytes, sizeof(bytes), 0) != sizeof(bytes))
		return op_error_os(errno, NULL, "cannot make a token");
	op_hex(token->text, bytes, sizeof(bytes));
	return NULL;
}

const char *op_after_token(const struct op_token *token, const char *url)
{
	size_t length = sizeof(token->text) - 1;
	int differences = 0;

	if (*url != '/' || strlen(++url) < length)
		return NULL;
	/* Every byte is compared, so that the time taken does not tell how many were right. */
	for (size_t i = 0; i < length; i++)
		differences |= url[i] ^ token->text[i];
	return differences || (url[length] && url[length] != '/') ? NULL : url + length;
}

bool op_is_own_host(const char *host)
{
	static const char *const names[] = { "127.0.0.1", "localhost", "[::1]" };
	uint64_t port;

	for (size_t i = 0; host && i < OP_ARRAY_SIZE(names); i++) {
		size_t length = strlen(names[i]);

		if (!strncasecmp(host, names[i], length) &&
		    (!host[length] ||
		     (host[length] == ':' && op_parse_u64(host + length + 1, 10, &port))))
			return true;
	}
	return false;
}
