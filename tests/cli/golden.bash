# SPDX-License-Identifier: GPL-2.0-or-later
# Runs the commands whose output the real OProfile left in a folder beside the checkout.

GOLDENS=${OPROF_GOLDENS:-$TOP/../shared/goldens}

# Unpacks the sessions into $AT, once for each test file.
need_goldens() {
	[ -e "$GOLDENS/cases.tsv" ] || skip "the goldens are not in $GOLDENS"
	# The recorded path was wider than any column that it stands in, so this one is too.
	AT=$(readlink -f "$BATS_FILE_TMPDIR")/sessions-of-oprofile
	[ -d "$AT" ] || { mkdir "$AT" && tar -xzf "$GOLDENS/sessions.tar.gz" -C "$AT"; }
}

# golden_names REGEX: the cases whose names match.
golden_names() {
	cut -f 1 "$GOLDENS/cases.tsv" | grep -E -- "$1"
}

# golden_run NAME: runs a case in a directory of its own, with its exit status. The output, with @
# in place of $AT, is left in NAME.out and NAME.err.
golden_run() {
	local command status=0

	command=$(awk -F '\t' -v name="$1" '$1 == name { print $2 }' "$GOLDENS/cases.tsv")
	mkdir "$1"
	(cd "$1" && LC_ALL=C exec sh -c "${command//@/$AT}") >"$1.out" 2>"$1.err" || status=$?
	sed -i "s|$AT|@|g" "$1.out" "$1.err"
	return $status
}

# Drops the prose that describes an event, which is ours.
golden_without_prose() {
	sed -E '/Counted .* events \(/ s/\([^)]*\)/()/g' "$@"
}

# golden_matches NAME [EXPECTED_NAME]: the case succeeds, and prints what is expected.
golden_matches() {
	golden_run "$1" || fail "$1: exit status $?" "$(<"$1.err")" || return
	diff -u --label "${2:-$1} (expected)" --label "$1" \
		<(golden_without_prose "$GOLDENS/expected/${2:-$1}.txt") <(golden_without_prose "$1.out")
}
