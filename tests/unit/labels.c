// SPDX-License-Identifier: GPL-2.0-or-later
/* The unit, container and pod in the cgroup paths that each runtime and driver makes. */
#include "libop/profile/labels.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "libop/base/cleanup.h"

#define ID "3f2a9c41d07be8556a1c0de94b7f12e3a8d6c5b40918273645fedcba01234567"
#define INNER "aa11bb22cc33dd44ee55ff6600778899aa11bb22cc33dd44ee55ff6600778899"
#define UID "7d1e4c52-0b9a-4f36-8e21-c5a7f3d90b14"
#define UID_ "7d1e4c52_0b9a_4f36_8e21_c5a7f3d90b14"
#define STATIC "0f3c1b7a9e5d42688a1b2c3d4e5f6071"
#define POD_SLICE "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod" UID_ ".slice"
#define USER "/user.slice/user-1000.slice/user@1000.service"
#define KIND                                                                        \
	"/system.slice/docker-" ID ".scope/kubelet.slice/kubelet-kubepods-pod" UID_ \
	".slice/cri-containerd-" INNER ".scope"
#define FSCK "/system.slice/system-systemd\\x2dfsck.slice/systemd-fsck@dev-by\\x2duuid.service"

static void test_innermost_labels(void **state)
{
	/* A path, and its unit, container and pod. */
	static const char *const rows[][1 + OP_LABELS] = {
		{ "" },
		{ "/" },
		{ "/system.slice" },
		{ "/init.scope", "init.scope" },
		{ "/system.slice/nginx.service", "nginx.service" },
		{ "/system.slice/systemd-udevd.service/udev", "systemd-udevd.service" },
		{ "/system.slice/_cpu.service", "cpu.service" },
		{ FSCK, "systemd-fsck@dev-by\\x2duuid.service" },
		{ USER "/app.slice/syncthing.service", "syncthing.service" },
		{ "/docker/" ID, NULL, ID },
		{ "/system.slice/docker-" ID ".scope", "docker-" ID ".scope", ID },
		{ "/system.slice/docker.service", "docker.service" },
		{ "/../" ID, NULL, ID },
		{ "/kubepods/besteffort/pod" UID "/" ID, NULL, ID, UID },
		{ "/kubepods/pod" STATIC "/crio-" ID, NULL, ID, STATIC },
		{ "/kubepods.slice/kubepods-pod" STATIC ".slice/docker-" ID ".scope",
		  "docker-" ID ".scope", ID, STATIC },
		{ "/system.slice/k3s.service" POD_SLICE, "k3s.service", NULL, UID },
		{ "/docker/" ID POD_SLICE "/crio-" INNER ".scope", "crio-" INNER ".scope", INNER,
		  UID },
		{ POD_SLICE "/cri-containerd-" ID ".scope", "cri-containerd-" ID ".scope", ID,
		  UID },
		{ POD_SLICE "/crio-" ID ".scope/container", "crio-" ID ".scope", ID, UID },
		{ POD_SLICE "/crio-conmon-" ID ".scope", "crio-conmon-" ID ".scope", NULL, UID },
		{ "/system.slice/containerd.service/kubepods-pod" UID_ ".slice:cri-containerd:" ID,
		  "containerd.service", ID, UID },
		{ KIND, "cri-containerd-" INNER ".scope", INNER, UID },
		{ USER "/user.slice/libpod-" ID ".scope/container", "libpod-" ID ".scope", ID },
		{ "/machine.slice/libpod-conmon-" ID ".scope", "libpod-conmon-" ID ".scope" },
		{ "/system.slice/web.service/libpod-payload-" ID, "web.service", ID },
		{ "/libpod_parent/" INNER "/libpod-" ID, NULL, ID },
		{ "/libpod_parent/libpod-" ID, NULL, ID },
		{ "/libpod_parent/" INNER "/conmon" },
		{ "/machine.slice/machine-libpod_pod_" ID ".slice" },
		{ "/system.slice/" ID ".service", ID ".service" },
		{ "/docker/0" ID },
		{ "/lxc.payload.web1/system.slice/cron.service", "cron.service", "web1" },
		{ "/lxc/101/ns", NULL, "101" },
		{ "/lxc.monitor.web1" },
		{ "/machine.slice/machine-my\\x2dbox.scope/payload", "machine-my\\x2dbox.scope",
		  "my-box" },
		{ "/machine.slice/box.scope/payload/init.scope", "init.scope", "box" },
		{ "/machine.slice/systemd-nspawn@box.service/payload", "systemd-nspawn@box.service",
		  "box" },
		{ "/machine.slice/systemd-nspawn@box.service/supervisor",
		  "systemd-nspawn@box.service" },
		{ "/machine.slice/machine-qemu\\x2d1\\x2dvm.scope/libvirt",
		  "machine-qemu\\x2d1\\x2dvm.scope" },
		{ "/tripod" UID "/pod12" },
	};
	char value[OP_LABEL_SIZE];

	for (size_t i = 0; i < OP_ARRAY_SIZE(rows); i++) {
		for (enum op_label_kind label = 0; label < OP_LABELS; label++) {
			const char *found = op_label_of(rows[i][0], label, value) ?: "(none)";

			if (strcmp(found, rows[i][1 + label] ?: "(none)") != 0)
				fail_msg("%s has the %s %s", rows[i][0], op_label_name(label),
					 found);
		}
	}
}

static void test_patterns(void **state)
{
	static const struct {
		const char *cgroup, *pattern;
		enum op_label_kind label;
		bool matches;
	} rows[] = {
		{ "/system.slice/nginx.service", "nginx", OP_LABEL_UNIT, true },
		{ "/system.slice/nginx.service", "ng*", OP_LABEL_UNIT, true },
		{ "/system.slice/nginx.service", "system.slice", OP_LABEL_UNIT, true },
		{ "/system.slice/nginx.service", "ngin", OP_LABEL_UNIT, false },
		{ "/system.slice/nginx.socket", "nginx", OP_LABEL_UNIT, false },
		{ USER "/app.slice/a.service", "user@1000.service", OP_LABEL_UNIT, true },
		{ FSCK, "systemd-fsck@dev-by\\x2duuid.service", OP_LABEL_UNIT, true },
		{ FSCK, "systemd-fsck@dev-by\\x5cx2duuid.service", OP_LABEL_UNIT, true },
		{ FSCK, "systemd-fsck@dev-by-uuid", OP_LABEL_UNIT, true },
		{ FSCK, "*by\\x2du*", OP_LABEL_UNIT, true },
		{ KIND, "3f2a9c41d07b", OP_LABEL_CONTAINER, true },
		{ KIND, "containerd://" INNER, OP_LABEL_CONTAINER, true },
		{ KIND, "2a9c41d07b", OP_LABEL_CONTAINER, false },
		{ KIND, "docker://", OP_LABEL_CONTAINER, false },
		{ KIND, ID "0", OP_LABEL_CONTAINER, false },
		{ "/lxc.payload.web10", "web1", OP_LABEL_CONTAINER, false },
		{ "/system.slice/a.service", "*", OP_LABEL_CONTAINER, false },
		{ KIND, UID, OP_LABEL_POD, true },
		{ KIND, UID_, OP_LABEL_POD, true },
		{ KIND, "7d1e4c52", OP_LABEL_POD, true },
		{ KIND, "0b9a", OP_LABEL_POD, false },
	};

	for (size_t i = 0; i < OP_ARRAY_SIZE(rows); i++)
		if (op_label_matches(rows[i].cgroup, rows[i].label, rows[i].pattern) !=
		    rows[i].matches)
			fail_msg("%s is wrong on %s", rows[i].pattern, rows[i].cgroup);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_innermost_labels),
		cmocka_unit_test(test_patterns),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
