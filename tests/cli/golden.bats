#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The report commands beside what the real OProfile printed.

load helpers
load golden

# Where OProfile failed a sensible request, the case whose output is the right one.
declare -gA SAME_AS=(
	[quirk-image-recorded-path]=spec-image
	[quirk-lib-image-recorded-path]=spec-lib-image
	[quirk-image-exclude-recorded-path]=spec-image-exclude
	[err-l-pct]=l
	[err-g-alone]=l-g
	[err-diff-summary]=diff-l
)

# The requests that are refused, and part of what is said.
declare -gA REFUSAL=(
	[err-no-match]="match 'archive:@/flat image:/no/such/file'"
	[err-tid-unseparated]="--separate=thread"
	[err-c-d]="--details cannot go with --callgraph"
	[err-sort-key]="unknown value 'bogus'"
	[err-threshold]="from 0 to 100"
	[err-no-session]="samples/nothing"
)

check_case() {
	local status=0

	if [ "$1" = err-two-sessions ]; then
		# The sum of plain-l and plain-previous.
		golden_run "$1" && assert_matches "$(<"$1.out")" '^2147 +31\.6293 +demo +crunch$'
	elif [ -n "${REFUSAL[$1]-}" ]; then
		golden_run "$1" || status=$?
		assert_equal "$1: $status $(<"$1.out")" "$1: 1 " &&
			assert_contains "$(<"$1.err")" "${REFUSAL[$1]}"
	else
		golden_matches "$1" "${SAME_AS[$1]-}"
	fi
}

@test "every golden case of opreport gives OProfile's output" {
	need_goldens
	local name names failed=

	names=$(awk -F '\t' '$2 ~ /(^|&& )opreport / { print $1 }' "$GOLDENS/cases.tsv")
	assert_at_least "$(wc -l <<<"$names")" 163
	for name in $names; do
		check_case "$name" || failed+=" $name"
	done
	assert_equal "$failed" ""
}

# Without the opening comment's account of the options, which is prose.
without_interpretation() {
	golden_without_prose "$1" | sed '/^ \* Interpretation of/,/^ \* $/d'
}

only_instructions() {
	grep -aP '^[0-9a-f]{16} <|^[ 0-9.]+: +[0-9a-f]+:\t|file format' "$1"
}

@test "every golden case of opannotate gives OProfile's output" {
	need_goldens
	local name names filter

	names=$(golden_names ^annotate-)
	assert_at_least "$(wc -l <<<"$names")" 17
	for name in $names; do
		golden_run "$name" || fail "$name: exit status $?" "$(<"$name.err")"
		[[ $name == annotate-mixed* ]] && filter=only_instructions ||
			filter=without_interpretation
		diff -u --label "$name" <($filter "$GOLDENS/expected/$name.txt") <($filter "$name.out")
	done
	assert_contains "$(<annotate-mixed-i.out)" 'x = (x << 5) - x + (x >> 11);'
	refuses --source opannotate "archive:$AT/flat"
}

@test "gprof says the same of opgprof's files as of OProfile's" {
	need_goldens
	local name

	for name in gprof-flat gprof-lib gprof-cg-flat gprof-cg-graph gmon-bytes; do
		golden_matches $name
	done
	# The arcs may be in any order.
	golden_run gmon-cg-bytes
	assert_equal "$(tail -n 1 gmon-cg-bytes.out)" "$(tail -n 1 "$GOLDENS/expected/gmon-cg-bytes.txt")"
}

@test "oparchive lists what OProfile's does, and its copy reads the same" {
	need_goldens
	golden_run archive-list
	assert_equal "$(grep -v /stats/ archive-list.out | sort)" \
		"$(sort "$GOLDENS/expected/archive-list.txt")"
	oparchive -o copy "archive:$AT/callgraph"
	assert_equal "$(opreport -c archive:copy 2>&1)" "$(opreport -c "archive:$AT/callgraph" 2>&1)"
}
