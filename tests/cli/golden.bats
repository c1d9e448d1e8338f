#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# opreport beside what the real OProfile printed.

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
