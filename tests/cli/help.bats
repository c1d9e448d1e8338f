#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What --help tells a new user, and what it keeps for an old one.

load helpers

# Prints the options of the help on standard input, as "-x,--name=", "--name[=" or "--name".
options_of() {
	grep -oP '^ {2,6}\K(-., )?--[-a-z]+(\[?=)?' | tr -d ' '
}

@test "the first screen of each help says what the command does, with examples and common options" {
	while read -r command verb common; do
		"$command" --help >help 2>&1
		assert_equal "$(awk 'length > 80' help)" ''
		# The last line of a screen of 24 belongs to the prompt or the pager.
		head -n 23 help >screen
		assert_matches "$(head -n 1 screen)" "^Usage: $command "
		grep -q "^$verb " screen || fail "$command does not say what it does"
		sed -n '/^Examples:$/,/^$/p' screen | grep -qE "^  (sudo )?$command\b" ||
			fail "$command shows no example"
		for option in $common; do
			options_of <screen | grep -qE -e "(^|,)--$option(\[?=)?\$" ||
				fail "$command's first screen lacks --$option"
		done
	done <<-END
		ocount Count events system-wide pid time-interval
		opannotate Show hot source assembly include-symbols search-dirs session-dir
		oparchive Copy output-directory output-file session-dir
		opcontrol Control start dump stop shutdown status reset pid frequency retain
		operf Record pid unit system-wide duration frequency off-cpu session-dir
		opgprof Write output-filename session-dir
		ophelp List check-events probes
		opimport Make session-dir image-path output
		opreport Show symbols callgraph tree threshold format output-file serve session-dir
		opsend Send to password-file init once label session-dir
		optop Show pid system-wide delay batch
	END
}

@test "each help lists every released option once, with its letter and whether it takes a value" {
	while read -ra words; do
		"${words[0]}" --help 2>&1 | options_of >listed
		for option in "${words[@]:1}"; do
			assert_equal "${words[0]} $(grep -xF -e "$option" listed)" "${words[0]} $option"
		done
	done <<-'END'
		ocount -s,--system-wide -C,--cpu-list= -p,--process-list= --pid=
		ocount -r,--thread-list= -e,--events= -c,--separate-cpu -t,--separate-thread
		ocount -i,--time-interval= -b,--brief-format -f,--output-file= -V,--verbose
		ocount -v,--version -h,--help -u,--usage
		opannotate -s,--source -a,--assembly --hot= -o,--output-dir= -d,--search-dirs=
		opannotate -b,--base-dirs= --include-file= --exclude-file= --objdump-params=
		opannotate -t,--threshold= -x,--exclude-dependent -i,--include-symbols=
		opannotate -e,--exclude-symbols= --focus= --ignore= --hide= --wall --native
		opannotate -m,--merge= -D,--demangle= --fleet= --password-file= --ca-file=
		opannotate --session-dir= -p,--image-path= -R,--root= --vmlinux= -V,--verbose=
		opannotate -v,--version -?,--help --usage
		oparchive -o,--output-directory= -f,--output-file= -l,--list-files
		oparchive -x,--exclude-dependent --session-dir= -p,--image-path= -R,--root=
		oparchive --vmlinux= -V,--verbose= -v,--version -?,--help --usage
		opcontrol -s,--start --start-daemon -d,--dump -t,--stop -h,--shutdown --reset
		opcontrol --save= --init --deinit -l,--list-events --status -v,--version -?,--help
		opcontrol --setup --pid= --system-wide -e,--event= -c,--callgraph= -p,--separate=
		opcontrol -i,--image= --vmlinux= --session-dir= -V,--verbose[= --cgroup= --unit=
		opcontrol --frequency= --source= --stack-size= --go-stacks --off-cpu --probe=
		opcontrol --probe-app= --probe-count --probe-stacks --retain= --max-size=
		opcontrol --max-overhead= --segment-time= --commit-interval= --buffer-size=
		opcontrol --cpu-buffer-size= --buffer-watershed= --note-table-size=
		opcontrol --kernel-range= --command-lines --runtimes --tick= --probe-file=
		opcontrol --no-callgraph --no-vmlinux --no-go-stacks --no-runtimes --no-off-cpu
		opcontrol --no-command-lines --no-probe-count --no-probe-stacks
		operf -p,--pid= -s,--system-wide -e,--events= -g,--callgraph
		operf -t,--separate-thread -c,--separate-cpu --separate= --image=
		operf -k,--vmlinux= -d,--session-dir= --session= --duration= -a,--append
		operf -l,--lazy-conversion -V,--verbose= -v,--version -h,--help -u,--usage
		operf --cgroup= --unit= --frequency= --source= --stack-size= --go-stacks
		operf --off-cpu --probe= --probe-app= --probe-count --probe-stacks --retain=
		operf --max-size= --max-overhead= --segment-time= --commit-interval=
		operf --buffer-size= --cpu-buffer-size= --buffer-watershed= --note-table-size=
		operf --kernel-range= --command-lines --runtimes --tick= --probe-file=
		operf --no-callgraph --no-vmlinux --no-go-stacks --no-runtimes --no-off-cpu
		operf --no-command-lines --no-probe-count --no-probe-stacks
		opgprof -o,--output-filename= -t,--threshold= --session-dir= -p,--image-path=
		opgprof -R,--root= --vmlinux= -V,--verbose= -v,--version -?,--help --usage
		ophelp -c,--cpu-type= -r,--get-cpu-type -d,--get-default-event
		ophelp -e,--check-events --callgraph= -i,--ignore-count -u,--unit-mask
		ophelp -E,--extra-mask --probes= --probe-app= -X,--xml -v,--version -?,--help
		opimport -v,--version --session-dir= -t,--separate-thread -p,--image-path=
		opimport -R,--root= -a,--abi= -o,--output= -f,--force -V,--verbose -?,--help
		opimport --usage
		opreport -l,--symbols -d,--details -c,--callgraph --children --tree --invert
		opreport --fail-above= --fail-total-above= --mark-noise --stats --probes
		opreport --processes --threads --sessions --hosts --by= --timeline --interval=
		opreport --format= --serve[= -X,--xml -o,--output-file= -g,--debug-info --inline
		opreport -w,--show-address -a,--accumulated -%,--global-percent
		opreport -f,--long-filenames -n,--no-header -s,--sort= -r,--reverse-sort
		opreport -t,--threshold= -x,--exclude-dependent -i,--include-symbols=
		opreport -e,--exclude-symbols= --focus= --ignore= --hide= --wall --native
		opreport -m,--merge= -D,--demangle= --fleet= --password-file= --ca-file=
		opreport --session-dir= -p,--image-path= -R,--root= --vmlinux= -V,--verbose=
		opreport -v,--version -?,--help --usage
		opsend --to= --password-file= --ca-file= -v,--version --session-dir= --session=
		opsend --once --host= --label= --command-lines --interval= --state-dir=
		opsend -V,--verbose --init --cluster= --expire= -?,--help --usage
		optop -p,--pid= -s,--system-wide --session-dir= --frequency= -e,--event=
		optop --no-runtimes --native -d,--delay= -w,--window= -n,--iterations=
		optop --filter= -b,--batch -v,--version -?,--help --usage
	END
}

@test "help goes to standard output, but opcontrol's to standard error, as in OProfile" {
	for command in ocount op{annotate,archive,erf,gprof,help,import,report,send,top}; do
		assert_matches "$($command --help 2>/dev/null)" "^Usage: $command "
		[ "$command" = ophelp ] || assert_contains "$($command --usage 2>/dev/null)" '[-v|--version]'
	done
	assert_equal "$(opcontrol --help 2>/dev/null)" ''
	assert_equal "$(opcontrol 2>&1)" "$(opcontrol --help 2>&1)"
}

@test "completion, which reads the help, knows which options take a value" {
	# shellcheck source=/dev/null
	. "$TOP/completions/oprof"
	help=$(opannotate --help)
	assert_equal "$(_oprof_takes_value -d)" --search-dirs
	help=$(opsend --help)
	assert_equal "$(_oprof_takes_value --label)" --label
	# shellcheck disable=SC2034 # The completion reads it.
	help=$(operf --help)
	run -1 _oprof_takes_value --callgraph
}
