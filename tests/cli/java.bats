#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Java's own frames, on Debian's JDK. tests/matrix/java.bats has the other versions.

load helpers
load stacks
load java
load runtime-reading

setup() {
	common_setup
	java_setup
	JDK=$(debians_jdk)
}

@test "a running JVM shows a split between two callers of an inlined method, with lines" {
	check_split -Xbatch
}

@test "so does one that only interprets" {
	check_split -Xint
}

@test "an inlined loop with no safepoint has its method and its line" {
	check_loops -XX:+UseSerialGC
}

@test "Java's frames are those of the JVM's own backtraces, through JNI, lambdas and reflection" {
	check_judge
}

@test "classes and code that take each other's addresses are never confused" {
	check_churn
}

@test "nor are methods that are compiled again at each other's addresses" {
	check_recompiled -XX:-TieredCompilation -XX:SweeperThreshold=0.0001
}

@test "stacks are complete in prologues, stubs, barriers and exceptions" {
	check_mixed
}

@test "the Java compiler's stacks are complete and named" {
	check_javac
}

@test "a JVM of another version gets one warning, and no frames" {
	cp -rs "$JDK" jdk
	cp --remove-destination "$JDK/bin/java" jdk/bin/
	cp --remove-destination "$JDK/lib/libjli.so" jdk/lib/
	rm jdk/lib/server/libjvm.so
	LC_ALL=C sed 's/ JRE (17\./ JRE (19./' "$JDK/lib/server/libjvm.so" >jdk/lib/server/libjvm.so
	record jdk/bin/java Split 100 >/dev/null
	assert_equal "$(grep -c 'Java 19 is not supported' operf.err)" 1
	assert_equal "$(stat_of runtime_stacks)" 0
}

WAITING="$JAVA_MAIN;Judge\\.main;java\\.io\\.BufferedInputStream\\.read;.*FileInputStream\\.readBytes;"

start_waiting_jvm() {
	need_root
	gcc -shared -o libempty.so -xc /dev/null
	mkfifo go
	background sh -c 'exec "$@" <>go 2>err' - "$JDK/bin/java" Judge "$PWD/libempty.so" 0
	wait_for grep -qs ready err
	# No other thread reads from descriptor 0.
	wait_for sh -c "grep -qs '^0 0x0 ' /proc/$!/task/*/syscall"
}

@test "a Java thread that was already waiting has its frames" {
	start_waiting_jvm
	operf --off-cpu --pid=$! --duration=1s
	assert_matches "$(folded_names event:OFF_CPU)" "$WAITING"
}

@test "it gets them later if the JVM's memory is slow to answer" {
	not_under_sanitizers "they must be the first library"
	start_waiting_jvm
	check_slow_memory $! "$WAITING" 0
}
