/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Gives each place in the code its number in the open segment, and saves its function's name. */
#ifndef OP_DAEMON_WRITE_SITES_H
#define OP_DAEMON_WRITE_SITES_H

#include "libop/image/image.h"
#include "libop/profile/profile.h"

/* What a kernel function's name says about the frames around it. */
enum op_site_role {
	OP_SITE_PLAIN,
	OP_SITE_INTERRUPT, /* its caller was interrupted, so that address is no return address */
	OP_SITE_NO_USER, /* within it, a task's user stack is taken away */
};

struct op_unnamed_site {
	struct op_image *image; /* held */
	uint32_t site;
};

struct op_sites {
	struct op_profile *tables;
	struct op_table images; /* by serial number */
	struct op_table saved; /* functions */
	OP_VEC(uint8_t) roles; /* by site */
	OP_VEC(struct op_unnamed_site) unnamed; /* of JIT code, which may be named later */
	uint32_t last_serial, last_image;
};

void op_sites_init(struct op_sites *sites, struct op_profile *tables);
/* Also what to call when the tables have been emptied, after which @sites is usable. */
void op_sites_deinit(struct op_sites *sites);

/* A NULL @image is the unknown one. */
op_must_check struct op_error *op_sites_find(struct op_sites *sites, struct op_image *image,
					     uint64_t offset, uint32_t *site);
/* Looks again for the names of JIT code that had none. */
op_must_check struct op_error *op_sites_retry(struct op_sites *sites);
size_t op_sites_bytes(const struct op_sites *sites);

static inline enum op_site_role op_site_role(const struct op_sites *sites, uint32_t site)
{
	return sites->roles.v[site];
}

#endif
