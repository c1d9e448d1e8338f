# SPDX-License-Identifier: GPL-2.0-or-later
# Ruby's own frames, in the versions that Debian 12 lacks.
# shellcheck disable=SC2034 # The checks read RUN.

load conda
load ../cli/ruby

# check_ruby NAME VERSION [JIT_OPTION...]
check_ruby() {
	local ruby jit

	need_bpf
	ruby=$(conda_env "$1" "ruby=$2")/bin/ruby
	RUN=("$ruby")
	check_ruby_split --source=bpf
	check_ruby_stops
	check_ruby_churn
	check_ruby_templates
	for jit in "${@:3}"; do
		RUN=("$ruby" "$jit" "$jit-call-threshold=2")
		check_ruby_stops
		check_ruby_churn
	done
}

@test "Ruby 3.2" {
	check_ruby ruby32 3.2
}

@test "Ruby 3.3" {
	check_ruby ruby33 3.3 --yjit
}

@test "Ruby 3.4" {
	check_ruby ruby34 3.4 --yjit
}

@test "Ruby 4.0" {
	check_ruby ruby4 4.0 --yjit --zjit
}
