// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/event/pmu.h"

#include <ctype.h>

#include "libop/base/file.h"
#include "libop/base/search.h"
#include "libop/base/text.h"

#define EVENT_TERM "event="

static uint32_t first_cpu(const struct op_pmu *pmu)
{
	return pmu->cpus.n ? pmu->cpus.v[0] : UINT32_MAX;
}

OP_DEFINE_ORDER(by_first_cpu, struct op_pmu,
		op_cmp(first_cpu(a), first_cpu(b)) ?: op_cmp(a->type, b->type))

static const char *read_line(const char *path, char *text, size_t size)
{
	op_read_start(path, text, size);
	text[strcspn(text, "\n")] = '\0';
	return text;
}

/* A core's PMU is called "cpu", or has the file "cpus". Those of other devices have "cpumask". */
static bool read_pmu(const char *name, struct op_pmu *pmu)
{
	const char *cpus = op_short_path(OP_PMU_DIR "%s/cpus", name);
	char list[4096];

	if (strlen(name) >= sizeof(pmu->name) || (strcmp(name, "cpu") != 0 && access(cpus, F_OK)))
		return false;

	int64_t type = op_read_number(op_short_path(OP_PMU_DIR "%s/type", name), -1);

	if (type < 0)
		return false;
	*pmu = (struct op_pmu){ .type = (uint32_t)type };
	memcpy(pmu->name, name, strlen(name) + 1);
	/* The list is empty while all the CPUs of this kind are offline. */
	op_ignore_error(op_ids_parse(read_line(cpus, list, sizeof(list)), &pmu->cpus));
	return true;
}

void op_pmus_read(struct op_pmus *pmus)
{
	op_auto_closedir DIR *dir = opendir(OP_PMU_DIR);

	op_pmus_deinit(pmus);
	for (const struct dirent *entry;
	     dir && pmus->n < OP_PMUS_MAX && (entry = op_next_entry(dir));)
		pmus->n += read_pmu(entry->d_name, &pmus->v[pmus->n]);
	qsort(pmus->v, pmus->n, sizeof(*pmus->v), by_first_cpu);
}

void op_pmus_deinit(struct op_pmus *pmus)
{
	for (size_t i = 0; i < pmus->n; i++)
		op_vec_deinit(&pmus->v[i].cpus);
	pmus->n = 0;
}

const struct op_pmu *op_pmu_of_cpu(const struct op_pmus *pmus, uint32_t cpu)
{
	for (size_t i = 0; op_pmus_are_hybrid(pmus) && i < pmus->n; i++)
		if (op_ids_has(&pmus->v[i].cpus, cpu))
			return &pmus->v[i];
	return NULL;
}

bool op_pmu_parse_event(const char *line, uint64_t *config)
{
	return op_starts_with(line, EVENT_TERM) &&
	       op_parse_u64(line + strlen(EVENT_TERM), 0, config);
}

bool op_pmu_event(const struct op_pmu *pmu, const char *name, uint64_t *config)
{
	char file[OP_EVENT_NAME_MAX], text[64];

	snprintf(file, sizeof(file), "%s", name);
	for (char *c = file; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	/* Names with a hyphen are the generic events. */
	if (strpbrk(file, "-./"))
		return false;
	return op_pmu_parse_event(
		read_line(op_short_path(OP_PMU_DIR "%s/events/%s", pmu->name, file), text,
			  sizeof(text)),
		config);
}
