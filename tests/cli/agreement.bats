#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# A function has one identity and one figure in every view and format.

load helpers
load reports

agree() {
	python3 -B "$BATS_TEST_DIRNAME/agreement.py" "$@"
}

pprof() {
	GOCACHE=$OPROF_BUILD/programs/cache go tool pprof -symbolize=none "$@"
}

@test "all reports agree on random sessions at several rates" {
	agree rates 1 2 3
}

@test "all reports agree on random sessions whose period varies" {
	agree cycles 4 5 6
}

@test "all reports agree on random waits, and on wall time" {
	agree waits 7 8
	agree wall 9 10
}

@test "many light stacks weigh what they add up to" {
	{
		printf '%s\n' 'event 1 CYCLES 0 0 997' 'weight 1'
		for i in {1..200}; do echo "1 /app!main;/app!caller$i;/app!quiet"; done
		printf '%s\n' 'weight 24' '825 /app!main;/app!busy'
	} | make_session
	# The mean period is 19, so quiet() is worth 10.5 samples and busy() 1042.1.
	quiet=$(report -l -i quiet | cut -d ' ' -f 1)
	assert_between "$quiet" 10 11
	assert_equal "$(report --format=folded | awk '/;quiet / { n += $2 } END { print n }')" "$quiet"
	assert_equal "$(opreport --format=json | jq -c '.events[0] | [.total, .period]')" '[1053,19]'
}

@test "a sample is worth the same in every stretch of a long session" {
	{
		echo 'event 1 CYCLES 0 0 997'
		for minute in {1..40}; do
			printf '%s\n' "time $((1767225600 + 60 * minute))" "weight $((minute * 1000))" \
				'100 /app!work' close
		done
	} | make_session
	early=$(report until:2026-01-01T00:21Z | cut -d ' ' -f 1)
	late=$(report since:2026-01-01T00:21Z | cut -d ' ' -f 1)
	assert_near $((early + late)) "$(report | cut -d ' ' -f 1)" 1
	assert_near $((early * 610 / 210)) "$late" 3
}

@test "a gate counts events, not samples, where the period varies" {
	printf '%s\n' 'event 1 CYCLES 0 0 997' 'weight 1000' '900 /app!steady' '100 /app!grown' |
		make_session old
	# There are fewer samples in grown(), and they stand for eight times the cycles.
	printf '%s\n' 'event 1 CYCLES 0 0 997' 'weight 10000' '200 /app!steady' '80 /app!grown' |
		make_session short
	run -2 opreport --fail-above=5 '{' session:old '}' '{' session:short '}'
	assert_contains "$output" 'regression: grown'
}

@test "programs of the same name keep their own functions and build IDs" {
	make_session <<-'END'
		app /one/app
		10 /one/app#1!main;/one/app#1!work
		app /two/app
		40 /two/app#2!main;/two/app#2!work
	END
	work='[.functions[] | select(.name == "work") | [.image, .build_id, .self[0]]] | sort'
	assert_equal "$(opreport --format=json | jq -c "$work")" \
		'[["/one/app","0101010101010101",10],["/two/app","0202020202020202",40]]'
	assert_report --tree <<-'END'
		40 80.00% - main [/two/app]
		40 80.00% 80.00% work [/two/app]
		10 20.00% - main [/one/app]
		10 20.00% 20.00% work [/one/app]
	END
	opreport --format=callgrind -o callgrind
	assert_equal "$(callgrind_annotate callgrind | awk '/:work / { print $1, $NF }' | xargs)" \
		'40 [/two/app] 10 [/one/app]'
	# A comparison matches by name, and then no single build ID is true.
	echo '5 /old/app#3!work' | make_session old
	assert_equal "$(opreport --format=json '{' session:old '}' '{' '}' |
		jq -c '.functions[] | select(.name == "work") | [.build_id, .old_self[0], .self[0]]')" \
		'[null,5,50]'
}

@test "inlined namesakes are two functions, and a header's copies are one" {
	mkdir sub
	cat >spin.h <<-'END'
		#define SPIN(n) for (volatile int i = 0; i < n * 10000000; i++)
		static inline __attribute__((always_inline)) void shared(void) { SPIN(2); }
	END
	step='static inline __attribute__((always_inline)) void step(void) { SPIN(3); }'
	printf '%s\n' '#include "spin.h"' "$step" 'void b(void);' \
		'int main(void) { step(); shared(); b(); }' >a.c
	printf '%s\n' '#include "../spin.h"' "$step" 'void b(void) { step(); shared(); }' >sub/b.c
	for flags in -g '-g -gsplit-dwarf'; do
		# shellcheck disable=SC2086 # a list of flags
		gcc -O2 $flags -o p a.c sub/b.c
		operf ./p 2>operf.err
		assert_equal "$(report -l --inline -i step,shared | awk '{ print $3 }' | sort | xargs)" \
			'shared step step'
		assert_equal "$(opreport --format=json --inline |
			jq -r '.functions[].name | select(test("^(step|shared)$"))' | sort | xargs)" \
			'shared step step'
	done
}

@test "a function that is inlined into itself is one function" {
	echo 'long fib(long n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
		int main(int argc, char **argv) { return !fib(39 + argc); }' >fib.c
	gcc -O2 -g -o fib fib.c
	assert_contains "$(readelf --debug-dump=info fib)" DW_TAG_inlined_subroutine
	operf ./fib 2>operf.err
	assert_equal "$(report -l --inline --focus='^fib$' -i fib | wc -l)" 1
}

@test "pprof finds the sampled instructions, wherever the program was linked" {
	for flags in -no-pie -pie '-no-pie -Wl,-z,noseparate-code'; do
		# shellcheck disable=SC2086 # a list of flags
		compile split $flags
		operf ./split 300 >/dev/null 2>&1
		opreport --format=pprof -o pprof
		read -r address count _ < <(report -d -i half | tail -n +2 | sort -k2nr)
		assert_matches "$(pprof -disasm=half split pprof)" \
			"^ +$count +[0-9]+ +$(printf %x "0x$address"): "
		read -r offset start < <(readelf -lW split | awk '/LOAD.* R E / { print $2, $3 }')
		assert_matches "$(pprof -raw pprof)" \
			"^[0-9]+: $(printf '0x%x/0x[0-9a-f]+/0x%x' "$start" "$offset") $PWD/split "
	done
}

@test "the stretches of a recorded wait add up to the whole" {
	operf --off-cpu sleep 3 2>/dev/null
	mapfile -t cuts < <(report --timeline --interval=1s event:OFF_CPU | cut -d ' ' -f 1 | uniq | tail -n 3)
	waited() { report event:OFF_CPU "$@" | awk 'NR == 1 { print $1 }'; }
	inside=$(waited "since:${cuts[1]}" "until:${cuts[2]}")
	assert_between "$inside" 1 1000000
	assert_near $(($(waited "until:${cuts[1]}") + inside + $(waited "since:${cuts[2]}"))) \
		"$(waited)" 2
}
