// SPDX-License-Identifier: GPL-2.0-or-later
/* libcurl is loaded on first use, since its thirty libraries would slow the start of every report. */
#include "libop/fleet/http.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <dlfcn.h>
#include <string.h>

#include "libop/base/text.h"

#define CONNECT_SECONDS 15L
/* The server is silent while it works on a query. */
#define SILENT_SECONDS 300L

/* clang-format off */
#define CURL_FUNCTIONS(each) \
	each(easy_init) each(easy_cleanup) each(easy_setopt) each(easy_getinfo) each(easy_perform) \
	each(easy_strerror) each(url) each(url_cleanup) each(url_set) each(url_get) each(free)
/* clang-format on */
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define DECLARE(name) __typeof__(curl_##name) *name;
#define RESOLVE(name) (curl.name = dlsym(library, "curl_" #name)) &&

static struct {
	CURL_FUNCTIONS(DECLARE)
} curl;

struct op_fleet_http {
	const char *shown;
	const struct op_fleet_access *access;
	CURLU *url;
	CURL *easy;
	char why[CURL_ERROR_SIZE];
};

static op_must_check struct op_error *load_curl(void)
{
	void *library = dlopen("libcurl.so.4", RTLD_LAZY);

	if (library && CURL_FUNCTIONS(RESOLVE) true)
		return NULL;
	return op_error_new(ENOENT, "install libcurl4 (on Debian 13, libcurl4t64)",
			    "a fleet needs libcurl: %s", dlerror());
}

static size_t receive(char *data, size_t size, size_t n, void *to)
{
	struct op_buffer *answer = to;

	if (answer->size + n > OP_FLEET_ANSWER_MAX)
		return 0;
	op_put_bytes(answer, data, n);
	return answer->failed ? 0 : n;
}

/* Returns a string to free(), or NULL if the URL has no such part. */
static char *url_part(const struct op_fleet_http *http, CURLUPart part)
{
	char *text = NULL, *copy = NULL;

	if (!curl.url_get(http->url, part, &text, CURLU_URLDECODE))
		copy = strdup(text);
	curl.free(text);
	return copy;
}

static op_must_check struct op_error *set_up(struct op_fleet_http *http)
{
	const struct op_fleet_access *access = http->access;

	http->url = curl.url();
	http->easy = curl.easy_init();
	OP_TRY_ALLOC(http->url && http->easy);
	if (curl.url_set(http->url, CURLUPART_URL, http->shown, 0))
		return op_error_new(EINVAL,
				    "write it as http://HOST:8123 or https://USER@HOST:8443",
				    "'%s' is not a valid URL", http->shown);
	if (access->ca_file && !op_starts_with(http->shown, "https:"))
		return op_error_new(EINVAL, "use https://, or name no file of certificates",
				    "%s is not encrypted, so %s would check nothing", http->shown,
				    access->ca_file);

	op_auto_free char *user = url_part(http, CURLUPART_USER);

	curl.url_set(http->url, CURLUPART_USER, NULL, 0);
	if (user || access->password) {
		curl.easy_setopt(http->easy, CURLOPT_USERNAME, user ?: "default");
		curl.easy_setopt(http->easy, CURLOPT_PASSWORD, access->password ?: "");
	}
	if (access->ca_file) {
		curl.easy_setopt(http->easy, CURLOPT_CAINFO, access->ca_file);
		curl.easy_setopt(http->easy, CURLOPT_CAPATH, NULL);
	}
	curl.easy_setopt(http->easy, CURLOPT_CURLU, http->url);
	curl.easy_setopt(http->easy, CURLOPT_USERAGENT, "oprof/" PACKAGE_VERSION);
	curl.easy_setopt(http->easy, CURLOPT_ERRORBUFFER, http->why);
	curl.easy_setopt(http->easy, CURLOPT_WRITEFUNCTION, receive);
	curl.easy_setopt(http->easy, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
	curl.easy_setopt(http->easy, CURLOPT_LOW_SPEED_LIMIT, 1L);
	curl.easy_setopt(http->easy, CURLOPT_LOW_SPEED_TIME, SILENT_SECONDS);
	curl.easy_setopt(http->easy, CURLOPT_BUFFERSIZE, (long)CURL_MAX_READ_SIZE);
	return NULL;
}

struct op_error *op_fleet_http_create(const char *url, const struct op_fleet_access *access,
				      char **query, struct op_fleet_http **out)
{
	OP_TRY(load_curl());

	struct op_fleet_http *http = calloc(1, sizeof(*http));

	OP_TRY_ALLOC(http);
	http->shown = url;
	http->access = access;

	struct op_error *err = set_up(http);

	if (err) {
		op_fleet_http_destroy(http);
		return err;
	}
	*query = url_part(http, CURLUPART_QUERY);
	*out = http;
	return NULL;
}

void op_fleet_http_destroy(struct op_fleet_http *http)
{
	if (!http)
		return;
	curl.easy_cleanup(http->easy);
	curl.url_cleanup(http->url);
	free(http);
}

static op_must_check struct op_error *explain(const struct op_fleet_http *http, CURLcode code)
{
	const char *why = *http->why ? http->why : curl.easy_strerror(code);

	switch (code) {
	case CURLE_PEER_FAILED_VERIFICATION:
		return op_error_new(
			EKEYREJECTED,
			"use the name that it was made for, and give its authority's certificate with --ca-file",
			"the certificate of %s is not trusted: %s", http->shown, why);
	case CURLE_SSL_CACERT_BADFILE:
		return op_error_new(EINVAL, "give --ca-file a readable file in PEM format",
				    "cannot read certificates from %s",
				    http->access->ca_file ?: "the system's store");
	case CURLE_WRITE_ERROR:
		return op_error_new(EFBIG, "select a shorter time, or fewer hosts",
				    "the answer of %s is too large", http->shown);
	case CURLE_PARTIAL_FILE:
	case CURLE_RECV_ERROR:
	case CURLE_SEND_ERROR:
	case CURLE_GOT_NOTHING:
		return op_error_new(
			EHOSTDOWN,
			"try again, and check that the port is the one for the URL's protocol",
			"the answer of %s was cut short: %s", http->shown, why);
	default:
		return op_error_new(
			EHOSTDOWN,
			"check that the server runs, and that the URL has its protocol and its HTTP port (8123, or 8443 for https)",
			"cannot reach %s: %s", http->shown, why);
	}
}

struct op_error *op_fleet_http_post(struct op_fleet_http *http, const struct op_fleet_post *post,
				    long *status, struct op_buffer *answer)
{
	struct curl_slist gzip = { .data = (char[]){ "Content-Encoding: gzip" } };
	struct curl_slist no_wait = { .data = (char[]){ "Expect:" },
				      .next = post->gzipped ? &gzip : NULL };
	struct curl_slist type = { .data = (char[]){ "Content-Type: application/octet-stream" },
				   .next = &no_wait };

	op_buffer_cut(answer, 0);
	OP_TRY_ALLOC(!curl.url_set(http->url, CURLUPART_QUERY, post->parameters, 0));
	curl.easy_setopt(http->easy, CURLOPT_HTTPHEADER, &type);
	curl.easy_setopt(http->easy, CURLOPT_POSTFIELDS, op_buffer_text(post->body));
	curl.easy_setopt(http->easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)post->body->size);
	curl.easy_setopt(http->easy, CURLOPT_WRITEDATA, answer);

	CURLcode code = curl.easy_perform(http->easy);

	curl.easy_setopt(http->easy, CURLOPT_HTTPHEADER, NULL);
	if (code)
		return explain(http, code);
	curl.easy_getinfo(http->easy, CURLINFO_RESPONSE_CODE, status);
	return NULL;
}
