# SPDX-License-Identifier: GPL-2.0-or-later
# The checks of Ruby's frames. The array RUN has the interpreter and its options.
# shellcheck source=tests/cli/interpreters.bash
. "${BASH_SOURCE[0]%/*}/interpreters.bash"

check_ruby_split() {
	check_split split.rb 'App::Split#one' 'App::Split#three' 'App::Split\.work' "$@"
}

check_ruby_stops() {
	local bare=()

	"${RUN[@]}" -e 'exit RUBY_VERSION >= "3.4"' || bare=(--bare)
	check_stops stops.rb "${bare[@]}"
	for name in 'App::Shared#shared' 'App::Ways\.of_class' 'Array#sort;(.*;)?App::Ways#<=>' \
		'block \(2 levels\) in App::Ways#original' 'Object#go;call;Object#go'; do
		assert_at_least "$(share_of ";$name;")" 1 || fail "of $name" || return
	done
}

check_ruby_churn() {
	"$HOLD_BACK" operf --source=bpf --frequency=4999 "${RUN[@]}" --disable-gems "$PROGRAMS/churn.rb" 1.5
	assert_numbers_agree 'block in Job[0-9]+#outer[0-9]+;Job[0-9]+#inner[0-9]+' 10
}

check_ruby_templates() {
	check_templates "${RUN[@]}" --disable-gems "$PROGRAMS/templates.rb"
}
