/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Matches origins, contexts and images against a profile specification that has been parsed. */
#ifndef OP_QUERY_SELECTION_H
#define OP_QUERY_SELECTION_H

#include "libop/profile/reader.h"
#include "libop/query/specification.h"

bool op_selection_wants_origin(const struct op_selection *spec, const struct op_origin *origin);
/*
 * The same test for a load request, whose data must be @spec. It is NULL if every origin passes, which
 * saves a fleet's reader from listing its hosts.
 */
op_origin_filter op_selection_origin_filter(const struct op_selection *spec);
/* @process may be NULL. */
bool op_selection_wants_process(const struct op_selection *spec, const struct op_context *context,
				const struct op_profile_process *process);
/* Applies all that a context decides, which is not tgid:. */
bool op_selection_wants_context(const struct op_selection *spec, const struct op_context *context,
				const struct op_event *event);

/* An image, and the application that reports list it under. */
struct op_image_use {
	const struct op_profile_image *image;
	const char *app; /* NULL if the image is listed under its own name */
	const char *started_as; /* another name of @app, or without one, of the image; or NULL */
	const struct op_origin *origin;
};

/* Whether any condition looks at the image of a sample. */
bool op_selection_needs_images(const struct op_selection *spec);
bool op_selection_includes_image(const struct op_selection *spec, const struct op_image_use *use);
bool op_selection_excludes_image(const struct op_selection *spec, const struct op_image_use *use);

#endif
