// SPDX-License-Identifier: GPL-2.0-or-later
/* Finding and following a unit's cgroup, in plain directories that are laid out as systemd does. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <string.h>

#include "daemon/cgroup_watch.h"
#include "libop/base/file.h"
#include "libop/base/systemd.h"

#define OTHER "user.slice/user-4321.slice/user@4321.service"
#define THIRD "user.slice/user-4322.slice/user@4322.service"

static char root[] = "/tmp/oprof-units.XXXXXX", own[64];
static int n_warnings;

static void count_warning(void *data, const struct op_error *warning)
{
	n_warnings++;
}

static int make_tree(void **state)
{
	static const char *const groups[] = {
		"system.slice/web.service/worker",
		"system.slice/_cpu.service",
		"system.slice/org.example.Bus.service",
		"system.slice/system-serial\\x2dline.slice/serial-line@a.service",
		"system.slice/system-serial\\x2dline.slice/serial-line@b.service",
		"system.slice/loose@a.service",
		"system.slice/loose@b.service",
		"system.slice/box.scope/system.slice/web.service",
		"system.slice/box.scope/system.slice/inner.service",
		(OTHER "/app.slice/web.service"),
		(OTHER "/app.slice/mine.service"),
		(OTHER "/app.slice/theirs.service"),
		(OTHER "/app.slice/both.service"),
		(THIRD "/app.slice/both.service"),
	};

	unsetenv("SUDO_UID");
	assert_non_null(mkdtemp(root));
	for (size_t i = 0; i < OP_ARRAY_SIZE(groups); i++)
		assert_null(op_make_dirs(op_short_path("%s/%s", root, groups[i]), 0700));
	snprintf(own, sizeof(own), "user.slice/user@%u.service/mine.service", geteuid());
	return op_failed(op_make_dirs(op_short_path("%s/%s", root, own), 0700));
}

static int remove_tree(void **state)
{
	return op_failed(op_remove_tree(AT_FDCWD, root));
}

static void assert_found(const char *name, const char *group, int warnings)
{
	op_auto_free char *dir = NULL;

	n_warnings = 0;
	assert_null(op_systemd_find_unit(root, name, &(struct op_notices){ .warn = count_warning },
					 &dir));
	assert_string_equal(dir, op_short_path("%s%s%s", root, *group ? "/" : "", group));
	assert_int_equal(n_warnings, warnings);
}

static void assert_refused(const char *name, const char *message, const char *cure)
{
	char *dir = NULL;
	struct op_error *err = op_systemd_find_unit(root, name, NULL, &dir);

	assert_non_null(err);
	assert_null(dir);
	if (!strstr(err->message, message) || !strstr(err->cure, cure))
		fail_msg("%s: %s; %s", name, err->message, err->cure);
	op_error_destroy(err);
}

static void names_are_taken_as_systemctl_takes_them(void **state)
{
	assert_found("web.service", "system.slice/web.service", 0);
	assert_found("web", "system.slice/web.service", 0);
	assert_found("cpu", "system.slice/_cpu.service", 0);
	assert_found("org.example.Bus", "system.slice/org.example.Bus.service", 0);
	assert_found("box.scope", "system.slice/box.scope", 0);
	assert_found("system.slice", "system.slice", 0);
	assert_found("-.slice", "", 0);
	assert_found("user@4321", OTHER, 0);
}

static void a_template_stands_for_all_its_instances(void **state)
{
	assert_found("serial-line@", "system.slice/system-serial\\x2dline.slice", 0);
	assert_found("serial-line@b",
		     "system.slice/system-serial\\x2dline.slice/serial-line@b.service", 0);
	assert_refused("loose@.service", "loose@a.service", "--cgroup");
	assert_refused("absent@", "no instance of absent@.service", "list-units");
}

static void others_units_are_taken_last_and_with_a_warning(void **state)
{
	assert_found("mine", own, 0);
	assert_found("theirs", OTHER "/app.slice/theirs.service", 1);
	assert_found("inner", "system.slice/box.scope/system.slice/inner.service", 1);
	assert_refused("both", THIRD, "--cgroup");
}

static void a_wrong_name_gets_a_cure(void **state)
{
	char long_name[NAME_MAX + 1] = "";

	assert_refused("no-such-thing", "no running unit no-such-thing.service", "list-units");
	assert_refused("wbe", "wbe.service", "did you mean web.service?");
	assert_refused("serial-line", "serial-line.service", "did you mean serial-line@");
	assert_refused("box", "box.service", "did you mean box.scope?");
	assert_refused("daily.timer", "no processes", "service");
	assert_refused("system.slice/web.service", "not the name", "--cgroup");
	assert_refused(memset(long_name, 'x', NAME_MAX), "too long", "list-units");
}

static op_must_check struct op_error *refuse(struct op_source *source, int dir)
{
	return op_error_new(ENOTTY, "reload it", "the driver is older");
}

static void set_usage(const char *dir, const char *text)
{
	assert_null(op_replace_file(AT_FDCWD, op_short_path("%s/cpu.stat", dir), text, strlen(text),
				    0600));
}

static void all_that_a_source_cannot_follow_is_counted(void **state)
{
	const struct op_notices notices = { .warn = count_warning };
	const char *path = op_short_path("%s/restarts", root);
	struct op_source source = { .ops = &(struct op_source_ops){ .follow_cgroup = refuse } };
	struct op_cgroup_watch watch = OP_CGROUP_WATCH_INIT;
	struct op_queue queue = { 0 };

	n_warnings = 0;
	assert_int_equal(mkdir(path, 0700), 0);
	set_usage(path, "usage_usec 900\n");
	assert_null(op_queue_init(&queue) ?: op_cgroup_watch_start(&watch, path, &notices));
	op_cgroup_watch_check(&watch, &source, &queue);
	assert_int_equal(watch.state, OP_CGROUP_FOLLOWED);
	assert_int_equal(rename(path, op_short_path("%s/removed", root)), 0);
	op_cgroup_watch_check(&watch, &source, &queue);
	assert_int_equal(watch.state, OP_CGROUP_GONE);
	assert_int_equal(mkdir(path, 0700), 0);
	set_usage(path, "usage_usec 20\n");
	op_cgroup_watch_check(&watch, &source, &queue);
	set_usage(path, "usage_usec 50\n");
	op_cgroup_watch_check(&watch, &source, NULL); /* paused */
	set_usage(path, "usage_usec 450\n");
	op_cgroup_watch_check(&watch, &source, &queue);
	assert_int_equal(watch.state, OP_CGROUP_REFUSED);
	assert_int_equal(n_warnings, 1);
	assert_int_equal(queue.open->stats.n[OP_STAT_CGROUP_GAP_NS], 420000);
	op_cgroup_watch_deinit(&watch);
	op_queue_deinit(&queue);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_are_taken_as_systemctl_takes_them),
		cmocka_unit_test(a_template_stands_for_all_its_instances),
		cmocka_unit_test(others_units_are_taken_last_and_with_a_warning),
		cmocka_unit_test(a_wrong_name_gets_a_cure),
		cmocka_unit_test(all_that_a_source_cannot_follow_is_counted),
	};

	return cmocka_run_group_tests(tests, make_tree, remove_tree);
}
