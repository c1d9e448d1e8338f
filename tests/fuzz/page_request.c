// SPDX-License-Identifier: GPL-2.0-or-later
/* What the server takes from a request: a line with its path, one with its Host, and KEY=VALUE lines. */
#include "libop/base/cleanup.h"
/* NOLINTBEGIN(bugprone-suspicious-include): these are in no library. */
#include "utils/opreport/serve/access.c"
#include "utils/opreport/serve/request.c"
/* NOLINTEND(bugprone-suspicious-include) */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct op_token token = { "0123456789abcdef0123456789abcdef" };
	op_auto_free char *text = strndup(size ? (const char *)data : "", size);
	struct op_page_request request = { 0 };
	char *rest = text;
	const char *url = strsep(&rest, "\n"), *path = op_after_token(&token, url);

	if (path && !strstr(url, token.text))
		abort();
	if (path && *path)
		op_page_request_path(&request, path + 1);
	op_is_own_host(strsep(&rest, "\n"));
	for (char *value; (value = strsep(&rest, "\n"));) {
		const char *key = strsep(&value, "=");

		op_ignore_error(op_page_request_set(&request, key, value));
	}
	if (request.measure >= OP_MEASURES || request.narrowing.span.end > INT64_MAX)
		abort();
	return 0;
}
