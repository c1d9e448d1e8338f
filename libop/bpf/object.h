/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Loads BPF programs that are compiled into the executable. Nothing is pinned, so the kernel frees
 * all of it when the process ends, however that happens.
 */
#ifndef OP_BPF_OBJECT_H
#define OP_BPF_OBJECT_H

#include <bpf/libbpf.h>
#include <sys/utsname.h>

#include "libop/base/vec.h"

/* The build makes one, called op_bpf_NAME, of each NAME.bpf.c. */
struct op_bpf_code {
	const char *name;
	const unsigned char *data;
	size_t size;
};

struct op_bpf_mapping {
	void *address;
	size_t size;
};

/* It is initialised by zeroing. Call op_bpf_close() even if a step fails. */
struct op_bpf {
	struct bpf_object *object;
	int types; /* with @object, until it is loaded: the file from which libbpf relocates it */
	OP_VEC(struct bpf_link *) links;
	OP_VEC(struct op_bpf_mapping) mappings;
};

/*
 * Fails on a kernel that can hang when a sampler reads user memory: from Linux 5.19 to 6.4, the
 * check of the copy takes a lock that the interrupted code may hold.
 */
op_must_check struct op_error *op_bpf_check_user_reads(const struct utsname *system);

/* @constants become the code's one "const volatile" variable, which has that @size; or 0. */
op_must_check struct op_error *op_bpf_open(struct op_bpf *bpf, const struct op_bpf_code *code,
					   const void *constants, size_t size);
/* The name must be one that the code has. */
struct bpf_program *op_bpf_program(const struct op_bpf *bpf, const char *name);
struct bpf_map *op_bpf_map(const struct op_bpf *bpf, const char *name);

op_must_check struct op_error *op_bpf_load(struct op_bpf *bpf);
/* Attaches a program where its section says. @link, unless NULL, receives a borrowed pointer. */
op_must_check struct op_error *op_bpf_attach(struct op_bpf *bpf, const char *program,
					     struct bpf_link **link);
/* Maps an array made with BPF_F_MMAPABLE. Its use then needs no system call and no privilege. */
op_must_check struct op_error *op_bpf_share(struct op_bpf *bpf, const char *map, void **address);
void op_bpf_close(struct op_bpf *bpf);

#endif
