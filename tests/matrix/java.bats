# SPDX-License-Identifier: GPL-2.0-or-later
# Java's own frames, on the JDKs that are newer than Debian's, and under each collector.

load conda
load ../cli/stacks
load ../cli/java

setup() {
	common_setup
	java_setup
}

# on VERSIONS COMMAND...
on() {
	for version in $1; do
		echo "Java $version: ${*:2}"
		JDK=$(debians_jdk)
		[ "$version" = 17 ] || JDK=$(conda_env "jdk$version" "openjdk=$version")/lib/jvm
		"${@:2}"
	done
}

@test "Java's split, inlined and interpreted" {
	on '21 25' check_split -Xbatch
	on '21 25' check_split -Xint
}

@test "Java's split, with calls and from C1" {
	on '17 21 25' check_split -Xbatch -XX:-Inline
	on '17 21 25' check_split -Xbatch -XX:TieredStopAtLevel=3
}

@test "Java's loops with no safepoint" {
	on '21 25' check_loops -XX:+UseSerialGC
	on '17 21 25' check_loops -XX:+UseG1GC
}

@test "Java's frames are those of its own backtraces" {
	on '21 25' check_judge
	on '17 21 25' check_judge -Xshare:off -XX:+PreserveFramePointer -XX:-UsePerfData
}

@test "Java's unloaded classes are never confused" {
	on '21 25' check_churn
	on '17 21 25' check_churn -XX:+UseSerialGC -XX:ReservedCodeCacheSize=4m
}

@test "Java's recompiled methods are never confused" {
	on '21 25' check_recompiled
	on '21 25' check_recompiled -XX:-TieredCompilation
}

@test "Java's stacks are complete under each collector" {
	# Code that is new between two safepoints is unknown, so the run must outlast the warm-up.
	export MIXED_ROUNDS=2000
	for collector in Serial Parallel G1 Z Shenandoah; do
		on '17 21 25' check_mixed "-XX:+Use${collector}GC"
	done
	on 21 check_mixed -XX:+UseZGC -XX:+ZGenerational
}

@test "the stacks of newer Java compilers are complete and named" {
	on '21 25' check_javac
}

check_virtual() {
	"$JDK/bin/javac" -d . "$JAVA_SOURCES/Virtual.java"
	record "$JDK/bin/java" "$@" Virtual
	assert_at_least "$(share_of '^[^;]*;[^[]' --focus='^Virtual\.spin$')" 99
	assert_matches "$(<folded)" 'ForkJoinWorkerThread\.run;.*;jdk\.internal\.vm\.Continuation\.run;\[unknown\];Virtual\.descend;Virtual\.spin'
	assert_all ';Virtual\.spin' ";(Virtual\\.descend|$JAVA_GAP);Virtual\\.spin"
}

@test "a virtual thread's frames lie on its carrier's" {
	on '21 25' check_virtual
	on '21 25' check_virtual -Xint
}

check_foreign() {
	"$JDK/bin/javac" --enable-preview --release "$version" -d . "$JAVA_SOURCES/Foreign.java"
	record "$JDK/bin/java" --enable-preview Foreign
	assert_whole 99
	assert_all ';Foreign\.compare' ';Foreign\.main;.*;qsort.*;Foreign\.compare|'"$JAVA_GAP"
}

@test "Java's foreign calls are followed in both directions" {
	on '21 25' check_foreign
}
