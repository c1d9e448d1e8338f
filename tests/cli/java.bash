# SPDX-License-Identifier: GPL-2.0-or-later
# The checks of Java's frames, on the JDK whose directory is $JDK.
# shellcheck source=tests/cli/paced.bash
. "${BASH_SOURCE[0]%/*}/paced.bash"

JAVA_SOURCES=$TOP/tests/programs/runtimes/java
JAVA_MAIN='^java;.*JavaMain;.*'
# A stack that says so may lack frames. assert_whole bounds their share.
JAVA_GAP='\[(truncated|unknown)\]'

# Debian's compiler serves every version, and compiles once for a file of tests.
java_setup() {
	local classes=$BATS_FILE_TMPDIR/classes

	if [ ! -d "$classes" ]; then
		"$(debians_jdk)/bin/javac" -J-XX:TieredStopAtLevel=1 -d "$classes" \
			"$JAVA_SOURCES"/{Split,Loops,Judge,Churn,Recompile,Mixed}.java
	fi
	cp "$classes"/* .
}

debians_jdk() {
	realpath /usr/lib/jvm/default-java
}

# line_of TEXT [CLASS]
line_of() {
	grep -n "$1" "$JAVA_SOURCES/${2:-Split}.java" | cut -d: -f1
}

# share_in METHOD REGEX: as share_of, among the stacks in ./lines that have METHOD. A report with
# lines takes seconds where the JVM has debug information, so each check makes only one.
share_in() {
	grep -F ";$1 " lines | REGEX=$2 awk '{
		count = $NF; all += count; sub(/ [0-9]+$/, "")
		if ($0 ~ ENVIRON["REGEX"]) some += count
	} END { if (all) printf "%.2f\n", 100 * some / all }'
}

# assert_whole PERCENT [OPREPORT_ARGUMENT...]: that many stacks are complete, and as many are named.
assert_whole() {
	local whole='^[^;]*;[^[]'

	# The copy of perf_event stops at an untouched page, as in the frame that starts the JVM.
	[ "$(stat_of source)" != perf ] || whole+='|^[^;]*;.truncated.;Threads::create_vm'
	assert_at_least "$(share_of "$whole" "${@:2}")" "$1" || return
	assert_between "$(share_of '\[(unknown|jit)\]' "${@:2}")" 0 $((100 - $1))
}

# check_split OPTION...: a JVM that is already running.
check_split() {
	background "$JDK/bin/java" "$@" Split >out
	local pid=$! loop

	wait_for grep -q ready out
	background "$HOLD_BACK" operf --frequency=4000 --pid=$pid 2>operf.err
	wait_for grep -q 'Profiler started' operf.err
	wait_for has_run $pid $(($(ticks_of $pid) + 250))
	kill -INT $!
	wait $!
	kill -KILL $pid
	loop="Split.work .Split.java:$(line_of 'the loop').(;|\$)"
	folded_names -g >lines
	assert_near "$(share_in Split.both "Split.main .*;Split.both [^;]*;Split.small .Split.java:$(line_of 'small call').;$loop")" 25 3
	assert_near "$(share_in Split.both "Split.main .*;Split.both [^;]*;Split.large .Split.java:$(line_of 'large call').;$loop")" 75 3
	assert_whole 99
	rm -r oprofile_data out
}

# check_loops OPTION...: inlined loops in which the JIT describes no point.
check_loops() {
	record "$JDK/bin/java" -Xbatch -XX:-TieredCompilation '-XX:CompileCommand=dontinline,Loops::of*' \
		-XX:CompileCommand=dontinline,Loops::both "$@" Loops >/dev/null
	folded_names -g >lines
	assert_loop ofStatic mix
	assert_loop ofVirtual sum
	# Two loops in one piece of code cannot be told apart, so neither call may get the time of both.
	assert_between "$(share_in Loops.both "Loops.both .Loops.java:$(line_of 'second call' Loops)")" 0 80
}

# assert_loop CALLER CALLEE
assert_loop() {
	local call loop

	call=$(line_of "call of $2" Loops)
	loop=$(line_of "loop of $2" Loops)
	assert_at_least "$(share_in "Loops.$1" "Loops.$1 .Loops.java:$call.;Loops.$2 .Loops.java:$loop.")" 70
}

# Prints the methods above each stop of Judge in ./folded, for the stacks that have no gap.
stopped_stacks() {
	sed -nE 's/;Judge\.stop .*//p' folded | grep -vE "$JAVA_GAP" | awk -F';' '{
		stack = ""
		for (i = 2; i <= NF; i++) {
			if ($i !~ /^(Judge|java\.|jdk\.)/) continue
			line = match($i, /:[0-9]+\)$/) ? substr($i, RSTART + 1, RLENGTH - 2) : 0
			sub(/ .*/, "", $i)
			stack = stack (stack ? ";" : "") $i ":" line
		}
		print stack
	}' | sort -u
}

# check_judge OPTION...: each stack at a stop is one that the JVM gave, with the same lines.
check_judge() {
	gcc -O2 -shared -fPIC -I"$JDK/include" -I"$JDK/include/linux" -o libthrough.so "$JAVA_SOURCES/through_c.c"
	mkfifo go
	background sh -c 'exec "$@" <>go >theirs 2>err' - "$JDK/bin/java" "$@" Judge "$PWD/libthrough.so" 300
	local pid=$!

	wait_for grep -qs ready err
	background "$HOLD_BACK" operf --frequency=4000 --pid=$pid 2>operf.err
	wait_for grep -q 'Profiler started' operf.err
	echo >go
	wait $pid
	wait $!
	opreport --format=folded -g >folded
	stopped_stacks >ours
	assert_equal "$(sort -u theirs | comm -13 - ours)" ''
	assert_at_least "$(wc -l <ours)" 280
	assert_matches "$(<folded)" ';Judge\.throughC[^;]*;Java_Judge_throughC[^;]*;jni_CallStaticLongMethod.*;Judge\.next '
	assert_whole 99 --focus='^Judge\.'
	rm -r go err oprofile_data
}

# record_rounds JAVA_ARGUMENT...: records Churn or Recompile, with the daemon far behind, level with
# it, and left to itself. The last answer is in $ANSWER.
record_rounds() {
	start_paced "$JDK/bin/java" -Xbatch -XX:CompileCommand=quiet "$@"
	with_daemon_stopped begin_and_order 30
	for _ in 1 2 3 4; do
		order 1
		catch_up
		order 0
		catch_up
		with_daemon_stopped order 2
	done
	order 38
	end_paced
}

# check_churn OPTION...
check_churn() {
	record_rounds -Xmx32m '-XX:CompileCommand=dontinline,*ng::*' "$@" Churn
	assert_at_least "$ANSWER" 40
	assert_matches "$(<folded)" ';Churn\.ping;Churn.Ping\.applyAsInt;Churn.Ping\.inPing'
	assert_matches "$(<folded)" ';Churn\.pong;Churn.Pong\.applyAsInt;Churn.Pong\.inPong'
	assert_equal "$(stacks_of ';Churn[^;]*[Pp]ing' | grep -E ';Churn[^;]*[Pp]ong|lambda.run.1')" ''
	assert_equal "$(stacks_of ';Churn[^;]*[Pp]ong' | grep -E 'lambda.run.0')" ''
}

# check_recompiled OPTION...
check_recompiled() {
	record_rounds -Xmx16m '-XX:CompileCommand=dontinline,Recompile::*' "$@" Recompile
	assert_equal "$ANSWER" 38
	assert_all '\.inPing' ";(Recompile\\.ping|$JAVA_GAP);Recompile\\.inPing"
	assert_all '\.inPong' ";(Recompile\\.pong|$JAVA_GAP);Recompile\\.inPong"
}

# [MIXED_ROUNDS=N] check_mixed OPTION...
check_mixed() {
	record "$JDK/bin/java" -Xmx64m "$@" Mixed "${MIXED_ROUNDS:-600}"
	assert_whole 99
	assert_all 'Mixed..Lambda\.getAsInt' "$JAVA_MAIN;Mixed\\.main;Mixed\\.calls;Mixed[\$]{2}Lambda\\.getAsInt|$JAVA_GAP"
	assert_all ';Mixed\.thrower' "$JAVA_MAIN;Mixed\\.main;Mixed\\.throwing;Mixed\\.thrower|$JAVA_GAP"
	assert_all '\.implCompress' "$JAVA_MAIN;Mixed\\.main;Mixed\\.hashes;|$JAVA_GAP"
}

check_javac() {
	FREQUENCY=997 record "$JDK/bin/javac" -d classes "$JAVA_SOURCES"/{Split,Judge,Churn,Mixed}.java
	assert_whole 99
	assert_all ';com\.sun\.tools\.javac\.comp\.Attr\.attribClass' \
		';JavaMain;.*;com\.sun\.tools\.javac\.Main\.main;.*JavaCompiler\.compile;|'"$JAVA_GAP"
	assert_all ';Compile::Compile' '^[^;]*;[^[].*;CompileBroker::compiler_thread_loop|truncated'
	assert_matches "$(opreport -l -g -f)" 'com/sun/tools/javac/[a-z]+/[A-Za-z]+\.java:[1-9]'
}
