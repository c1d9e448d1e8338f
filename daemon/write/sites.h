/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A site is an offset in an image. This gives each site its index in the open segment, and stores
 * the function that contains it.
 */
#ifndef OP_DAEMON_WRITE_SITES_H
#define OP_DAEMON_WRITE_SITES_H

#include "libop/image/image.h"
#include "libop/profile/profile.h"

/* What a kernel function's name says about the frames around it. */
enum op_site_role {
	OP_SITE_PLAIN,
	/* Its caller was interrupted, so the next frame is not a return address. */
	OP_SITE_INTERRUPT,
	/* It is part of exec or exit, which takes the task's user stack away. */
	OP_SITE_NO_USER,
	/* It replaces the task's user registers, which may be half old and half new. */
	OP_SITE_REWRITE,
	/* Such a function calls it before it touches them. A stopped task waits here. */
	OP_SITE_BEFORE_REWRITE,
	/* The stack of a kernel thread begins in it, and that of the idle task does not. */
	OP_SITE_THREAD_START,
};

struct op_unnamed_site {
	struct op_image *image; /* a counted reference */
	uint32_t site;
};

struct op_sites {
	struct op_profile *tables;
	struct op_table images; /* by serial number */
	struct op_table saved; /* the functions that have been stored */
	struct op_table covered; /* the parts of files that those functions cover */
	OP_VEC(uint8_t) roles; /* enum op_site_role, by site */
	OP_VEC(struct op_unnamed_site) unnamed; /* JIT code, which may be named later */
	uint32_t last_serial, last_image;
};

void op_sites_init(struct op_sites *sites, struct op_profile *tables);
/* Leaves @sites empty and usable, so it also serves after the tables have been emptied. */
void op_sites_deinit(struct op_sites *sites);

/* A NULL @image stands for the unknown image. */
op_must_check struct op_error *op_sites_find(struct op_sites *sites, struct op_image *image,
					     uint64_t offset, uint32_t *site);
/* The one site of all the code in virtual machines. */
op_must_check struct op_error *op_sites_find_guest(struct op_sites *sites, uint32_t *site);
/* Looks again for the names of JIT code that had none. */
op_must_check struct op_error *op_sites_retry(struct op_sites *sites);
size_t op_sites_bytes(const struct op_sites *sites);

#endif
