# SPDX-License-Identifier: GPL-2.0-or-later
# The checks that the interpreters share. The array RUN has the interpreter and its options.
# shellcheck source=tests/cli/paced.bash
. "${BASH_SOURCE[0]%/*}/paced.bash"

PROGRAMS=$TOP/tests/programs/runtimes

# marked FILE MARK: the number of the line that ends with MARK.
marked() {
	grep -n " $2\$" "$PROGRAMS/$1" | cut -d: -f1
}

# check_split FILE ONE THREE WORK [OPERF_OPTION...]: on a process that was already running. The
# three are the functions' names, as regular expressions. HOT may give the line that WORK must have.
check_split() {
	local work one three samples=0

	background "${RUN[@]}" "$PROGRAMS/$1" 600 ready
	wait_for test -e ready
	while [ "$samples" -lt 9000 ]; do
		"$HOLD_BACK" operf --pid $! --duration=1500ms --frequency=4999 --append "${@:5}"
		samples=$(stat_of samples)
	done
	kill $!
	work="$4 \($1:${HOT:-$(marked "$1" HOT)}\)"
	one=$(share_of ";$2 \($1:$(marked "$1" ONE)\);$work" -g)
	three=$(share_of ";$3 \($1:$(marked "$1" THREE)\);$work" -g)
	assert_at_least "$three" 50
	assert_near "$(awk "BEGIN { print 100 * $one / ($one + $three) }")" 25 3
	assert_at_least "$(share_of ';_start;.*;([<{]main[}>]|<module>;main)(;|$)')" "${NAMED:-99}"
	assert_equal "$(share_of ";$4(;|\$)" --native)" 0.00
}

# check_stops FILE [--bare]: every sample at a stop has a backtrace that the program printed.
check_stops() {
	local different seen right

	prepare_linger
	"$HOLD_BACK" operf --source=bpf "${RUN[@]}" "$PROGRAMS/$1" 300 >backtraces
	read -r different seen right < <(opreport --format=folded -g |
		python3 "$TOP/tests/cli/judge_stops.py" backtraces "${@:2}")
	assert_at_least "$different" 200
	assert_at_least "$seen" 95
	assert_at_least "$right" 99
	assert_between "$(share_of '\[truncated\]')" 0 3
}

# check_templates COMMAND...: code whose path has /one/ calls only one(), and likewise for two().
check_templates() {
	"$HOLD_BACK" operf --source=bpf --frequency=4999 "$@" 200
	opreport --format=folded -f >folded
	assert_matches "$(<folded)" '/one/of/each/[^;]*;(Object#)?one '
	assert_equal "$(grep -E '/one/of/.*[;#]two |/two/of/.*[;#]one ' folded)" ''
}

# assert_numbers_agree REGEX LEAST: LEAST percent of the samples match, and no stack has names or
# files with two different numbers.
assert_numbers_agree() {
	assert_at_least "$(share_of "$1")" "$2"
	assert_equal "$(opreport --format=folded -g | awk '{
		rest = $0; first = ""
		while (match(rest, /(Job|inner|outer|\()[0-9][0-9][0-9][0-9]+/)) {
			number = substr(rest, RSTART, RLENGTH); gsub(/[^0-9]/, "", number)
			if (first != "" && number != first) print
			first = number; rest = substr(rest, RSTART + RLENGTH)
		}
	}')" ""
}
