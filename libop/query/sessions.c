// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/query/sessions.h"

#include <signal.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/search.h"
#include "libop/base/text.h"
#include "libop/control/protocol.h"
#include "libop/query/readers.h"
#include "libop/query/selection.h"
#include "libop/settings/paths.h"
#include "libop/settings/stored.h"

#define CURRENT "/" OP_SAMPLES_NAME "/" OP_CURRENT_NAME
#define RECORD_CURE "record with 'operf COMMAND' or 'opcontrol --start', or give --session-dir"

/* An entry that we may not look at counts too, so that the user is told about the permission. */
static bool may_exist(const char *dir, const char *entry)
{
	op_auto_free char *path = op_format("%s/%s", dir, entry);

	return path && (!access(path, F_OK) || errno == EACCES);
}

static op_must_check struct op_error *summarise(const char *path, struct op_session_summary *out)
{
	op_auto_vec op_reader_vec readers = { 0 };

	OP_TRY(op_find_readers(path, &readers));
	op_vec_each(reader, &readers)
		OP_TRY((*reader)->summarise(path, out));
	return NULL;
}

char *op_session_dir_to_read(void)
{
	op_auto_free char *own = NULL;

	if (may_exist(OP_OPERF_SESSION_DIR, OP_SAMPLES_NAME))
		return strdup(OP_OPERF_SESSION_DIR);
	if (op_failed(op_default_session_dir(&own)) ||
	    (!may_exist(own, OP_SAMPLES_NAME) && may_exist(OP_SYSTEM_SESSION_DIR, OP_SAMPLES_NAME)))
		return strdup(OP_SYSTEM_SESSION_DIR);
	return op_take(own);
}

/* This goes by the pid, because trying the lock itself could turn away a daemon that is starting. */
static bool has_daemon(const char *dir)
{
	op_auto_free char *lock = op_format("%s/" OP_LOCK_NAME, dir);
	op_auto_buffer struct op_buffer text = { 0 };

	if (!lock || op_failed(op_read_file(AT_FDCWD, lock, NAME_MAX, &text)))
		return false;

	pid_t pid = (pid_t)strtol(op_buffer_text(&text), NULL, 10);

	return pid > 0 && (!kill(pid, 0) || errno == EPERM);
}

/* When the current session of @dir ends. It is 0 if there is none, or it cannot be read. */
static uint64_t current_end(const char *dir)
{
	op_auto_free char *path = op_format("%s" CURRENT, dir);
	struct op_session_summary summary = { 0 };

	if (path)
		op_ignore_error(summarise(path, &summary));
	/* A daemon that has just started has its samples in memory. */
	return !summary.end && has_daemon(dir) ? op_clock_ns(CLOCK_REALTIME) : summary.end;
}

/* Warns if another of the places where recordings go by default has a newer one than @chosen. */
static void warn_of_newer(const struct op_query *query, const char *chosen)
{
	op_cleanup(op_stored_deinit) struct op_stored stored;
	bool has_settings = !op_failed(op_stored_load(&stored, OP_STORED_CURRENT, NULL));
	op_auto_buffer struct op_buffer cure = { 0 };
	op_auto_free char *own = NULL;
	const char *newest = NULL;
	uint64_t end = 0;
	struct stat st;

	op_ignore_error(op_default_session_dir(&own));

	const char *const places[] = { own, has_settings ? stored.settings.session_dir : NULL,
				       OP_SYSTEM_SESSION_DIR };
	bool exists = !stat(chosen, &st);

	for (size_t i = 0; i < OP_ARRAY_SIZE(places); i++) {
		if (!places[i] || (exists && op_is_same_file(places[i], &st)))
			continue;

		uint64_t other = current_end(places[i]);

		newest = other > end ? places[i] : newest;
		end = op_max(end, other);
	}
	if (!newest || end <= current_end(chosen))
		return;
	op_put_text(&cure, "read that with --session-dir=");
	op_put_shell_word(&cure, newest);
	op_warnf(query->notices, EEXIST, op_buffer_text(&cure),
		 "reading %s%s, although %s is newer", *chosen == '/' ? "" : "./", chosen, newest);
}

char *op_recording_dir(const char *session)
{
	if (!op_ends_with(session, CURRENT))
		return NULL;

	op_auto_free char *dir = strndup(session, strlen(session) - strlen(CURRENT));

	return dir && has_daemon(dir) ? op_take(dir) : NULL;
}

char *op_dump_cure(const char *session)
{
	op_auto_buffer struct op_buffer cure = { 0 };
	op_auto_free char *dir = op_recording_dir(session);

	if (!dir)
		return NULL;
	op_put_text(&cure, "a daemon is running, so wait for its next commit, or run: "
			   "opcontrol --dump --session-dir=");
	op_put_shell_word(&cure, dir);
	return op_take(cure.data);
}

static op_must_check struct op_error *
find_session_dir(const struct op_query *query, const char *archive, struct op_session_paths *paths)
{
	if (!archive) {
		paths->archive = strdup("");
		paths->session_dir =
			query->session_dir ? strdup(query->session_dir) : op_session_dir_to_read();
		return NULL;
	}
	paths->archive = realpath(archive, NULL);
	if (!paths->archive)
		return op_error_os(errno, "name a directory or a file that oparchive made",
				   "cannot read the archive %s", archive);
	if (query->session_dir) {
		op_auto_free char *absolute = NULL;

		OP_TRY(op_absolute_path(query->session_dir, &absolute));
		paths->session_dir = op_format("%s%s", paths->archive, absolute);
		if (!paths->session_dir || may_exist(paths->session_dir, OP_SAMPLES_NAME))
			return NULL;
		free(paths->session_dir);
	}
	paths->session_dir = op_format("%s" OP_SYSTEM_SESSION_DIR, paths->archive);
	return NULL;
}

static bool is_path(const char *name)
{
	return *name == '.' || *name == '/';
}

static char *session_path(const struct op_session_paths *paths, const char *name)
{
	if (!is_path(name))
		return op_format("%s/" OP_SAMPLES_NAME "/%s", paths->session_dir, name);

	int size = (int)strlen(name);

	while (size > 1 && name[size - 1] == '/')
		size--;

	char *path = op_format("%s%.*s", *name == '/' ? paths->archive : "", size, name);

	/* A whole session directory stands for its current session. */
	if (path && may_exist(path, OP_SAMPLES_NAME "/" OP_CURRENT_NAME)) {
		op_auto_free char *dir = path;

		return op_format("%s" CURRENT, dir);
	}
	return path;
}

static op_must_check struct op_error *missing_session(const char *name, const char *path)
{
	op_auto_free char *cure = op_dump_cure(path);

	if (!cure && !is_path(name) && may_exist(name, OP_SAMPLES_NAME))
		cure = op_format("a directory is named by a path, as in session:./%s", name);
	return op_error_new(ENOENT,
			    cure ?:
				    strcmp(name, OP_CURRENT_NAME) != 0 ?
				    "'opreport --sessions' lists what is stored" :
				    RECORD_CURE,
			    "no samples: there is no %s", path);
}

static op_must_check struct op_error *add_session(struct op_session_paths *paths,
						  const struct op_selection *spec, const char *name)
{
	const struct op_words *excluded = &spec->values[OP_TAG_SESSION_EXCLUDE];
	op_auto_free char *path = session_path(paths, name);
	struct stat st;

	OP_TRY_ALLOC(path);
	if (op_words_have(excluded, name))
		return NULL;
	if (stat(path, &st) < 0)
		return errno == ENOENT ? missing_session(name, path) :
					 op_error_os(errno, errno == EACCES ? OP_READ_CURE : NULL,
						     "cannot read %s", path);
	op_vec_each(other, excluded) {
		op_auto_free char *other_path = session_path(paths, *other);

		if (op_is_same_file(other_path, &st))
			return NULL;
	}
	op_vec_each(known, &paths->sessions)
		if (op_is_same_file(*known, &st))
			return NULL;
	return op_words_add(&paths->sessions, path);
}

static op_must_check struct op_error *add_all_sessions(struct op_session_paths *paths,
						       const struct op_selection *spec)
{
	op_auto_free char *samples = op_format("%s/" OP_SAMPLES_NAME, paths->session_dir);
	op_auto_closedir DIR *dir = samples ? op_open_dir(AT_FDCWD, samples, 0) : NULL;
	struct stat st;

	if (!dir)
		return op_error_os(errno, errno == EACCES ? OP_READ_CURE : RECORD_CURE,
				   "cannot list the sessions in %s", paths->session_dir);
	for (const struct dirent *entry; (entry = op_next_entry(dir));)
		if (entry->d_name[0] != '.' && !fstatat(dirfd(dir), entry->d_name, &st, 0) &&
		    S_ISDIR(st.st_mode))
			OP_TRY(add_session(paths, spec, entry->d_name));
	return NULL;
}

/* Sets *@used if the query reads its fleet. */
static op_must_check struct op_error *choose_fleet(const struct op_query *query,
						   const struct op_selection *spec, bool *used)
{
	const struct op_words *names = &spec->values[OP_TAG_SESSION];
	const char *local = query->session_dir		   ? "--session-dir" :
			    spec->values[OP_TAG_ARCHIVE].n ? "archive:" :
							     NULL;

	op_vec_each(name, names)
		if (!local && (is_path(*name) || query->fleet_is_default))
			local = "a session on disk";
	*used = query->fleet && !local;
	if (!query->fleet || query->fleet_is_default || !local)
		return NULL;
	return op_error_new(EINVAL, "leave one out, or compare them, with each in its own braces",
			    "--fleet cannot go with %s", local);
}

struct op_error *op_session_paths_find(const struct op_query *query,
				       const struct op_selection *spec, bool all,
				       struct op_session_paths *paths)
{
	const struct op_words *names = &spec->values[OP_TAG_SESSION];

	OP_TRY(choose_fleet(query, spec, &paths->is_fleet));
	if (paths->is_fleet) {
		paths->archive = strdup("");
		paths->session_dir = strdup(query->fleet);
		OP_TRY_ALLOC(paths->archive && paths->session_dir);
		return op_words_add(&paths->sessions, query->fleet);
	}
	OP_TRY(find_session_dir(query, op_selection_value(spec, OP_TAG_ARCHIVE), paths));
	OP_TRY_ALLOC(paths->archive && paths->session_dir);
	if (query->notices && !query->session_dir && !*paths->archive &&
	    (!names->n || op_words_have(names, OP_CURRENT_NAME)))
		warn_of_newer(query, paths->session_dir);
	if (!names->n)
		return all ? add_all_sessions(paths, spec) :
			     add_session(paths, spec, OP_CURRENT_NAME);
	op_vec_each(name, names)
		OP_TRY(add_session(paths, spec, *name));
	return NULL;
}

void op_session_paths_deinit(struct op_session_paths *paths)
{
	free(paths->archive);
	free(paths->session_dir);
	op_words_deinit(&paths->sessions);
}

static bool is_wanted(const struct op_selection *spec, const struct op_session_summary *summary)
{
	return op_selection_wants_origin(spec, &(struct op_origin){ .host = summary->host }) &&
	       summary->end >= spec->since && (!spec->until || summary->start < spec->until);
}

OP_DEFINE_ORDER(compare_sessions, struct op_session_info,
		op_cmp(a->summary.end, b->summary.end) ?: strcmp(a->name, b->name))

static op_must_check struct op_error *parse_for_list(const struct op_query *query,
						     struct op_selection *spec)
{
	op_auto_selection struct op_selection old = { 0 };
	bool compared;

	OP_TRY(op_selection_parse(&query->spec, op_clock_ns(CLOCK_REALTIME), spec, &old,
				  &compared));
	return compared ? op_error_new(EINVAL, "leave out the braces", "lists cannot be compared") :
			  NULL;
}

struct op_error *op_list_hosts(const struct op_query *query, struct op_fleet_hosts *hosts)
{
	op_auto_selection struct op_selection spec = { 0 };
	bool is_fleet;

	OP_TRY(parse_for_list(query, &spec));
	OP_TRY(choose_fleet(query, &spec, &is_fleet));
	if (!is_fleet)
		return op_error_new(
			EINVAL,
			"give --fleet=URL; for sessions on disk, see --sessions and --by=host",
			"--hosts needs a fleet");
	for (enum op_tag tag = OP_TAG_IMAGE; tag < OP_TAGS; tag++)
		if (spec.values[tag].n && (tag < OP_TAG_HOST || tag == OP_TAG_BARE))
			return op_error_new(
				EINVAL, "--by=host ranks hosts by any selection",
				"--hosts selects only by host, label, session and time, and not by '%s%s'",
				op_tag_prefix(tag), spec.values[tag].v[0]);
	return op_fleet_list_hosts(
		query->fleet,
		&(struct op_load_request){ .since = spec.since,
					   .until = spec.until,
					   .access = query->access,
					   .want_origin = op_selection_origin_filter(&spec),
					   .data = &spec,
					   .notices = query->notices },
		hosts);
}

struct op_error *op_list_sessions(const struct op_query *query, struct op_session_list *list)
{
	op_auto_selection struct op_selection spec = { 0 };
	op_cleanup(op_session_paths_deinit) struct op_session_paths paths = { 0 };

	OP_TRY(parse_for_list(query, &spec));
	OP_TRY(op_session_paths_find(query, &spec, true, &paths));
	if (paths.is_fleet)
		return op_error_new(EINVAL, "--hosts lists what a fleet has",
				    "--sessions cannot go with --fleet");
	op_vec_each(path, &paths.sessions) {
		struct op_session_info info = { 0 };
		struct op_error *err = summarise(*path, &info.summary);

		op_warn(query->notices, err);
		if (err || !is_wanted(&spec, &info.summary))
			continue;
		info.name = op_vec_reserve(list, 1) ? strdup(op_basename(*path)) : NULL;
		OP_TRY(info.name ? op_vec_push(list, info) : op_error_nomem());
	}
	op_vec_sort(list, compare_sessions);
	return NULL;
}

void op_session_list_deinit(struct op_session_list *list)
{
	op_vec_each(info, list)
		free(info->name);
	op_vec_deinit(list);
}
