// SPDX-License-Identifier: GPL-2.0-or-later
#include "utils/opreport/serve/http.h"

#include <dlfcn.h>
#include <errno.h>

#define RESOLVE(name) (http->name = dlsym(library, "MHD_" #name)) &&

struct op_error *op_http_load(struct op_http *http)
{
	void *library = dlopen("libmicrohttpd.so.12", RTLD_LAZY);

	if (library && OP_HTTP_FUNCTIONS(RESOLVE) true)
		return NULL;
	return op_error_new(ENOENT, "install libmicrohttpd12 (on Debian 13, libmicrohttpd12t64)",
			    "--serve needs libmicrohttpd: %s", dlerror());
}
