# SPDX-License-Identifier: GPL-2.0-or-later
# The runtimes on arm64, sampled by cycles: Debian 12's, and newer ones from Debian and conda-forge.
# The guest runs record-runtimes in the directory $SHARED, and the host judges what that leaves.
# OPROF_RUNTIMES may list some of the runtimes below, to test only those.

load arm64
load conda
load ../cli/interpreters
load ../cli/stacks
load ../cli/java

ALL=(python3.{9,10,11,12,13,14,13t,14t} ruby3.{1,3} php8.{2,4}{,-jit} node{18,20,24} java{17,21,25})
read -ra RUNTIMES <<<"${OPROF_RUNTIMES:-${ALL[*]}}"
MARKS='\[(truncated|unknown|jit)\]'

# debian_root SUITE PACKAGE...: prints the directory into which these have been unpacked.
debian_root() {
	# shellcheck disable=SC2016
	bash -ec '. "$0"; fill() { use_debian "$1" arm64; unpack_closure . "${@:2}"; }
		prepare "arm64-runtimes-$1-$(echo "$*" | sha256sum | cut -c -8)" fill "$@"' "$TOP/scripts/guest/cache.bash" "$@"
}

# Sets ROOT to the directory that has the /usr of the runtime $1, and COMMAND to how it is run there.
locate() {
	local version=${1//[^0-9.]/} spec=python

	ROOT=$(arm64_dir large) COMMAND=("/usr/bin/${1%%[0-9]*}")
	case ${1%-*} in
	python3.11) COMMAND=(/usr/bin/python3) ;;
	python*)
		[[ $1 != *t ]] || spec+=-freethreading
		COMMAND=("$(conda_env "arm64-$1" --platform linux-aarch64 --no-pyc "$spec=$version")/bin/python3")
		;;
	node24) ROOT=$(debian_root sid nodejs) ;;
	ruby3.3 | php8.4 | node20 | java2?) ROOT=$(debian_root trixie openjdk-2{1,5}-jre-headless php-cli ruby nodejs) ;;&
	php8.4) COMMAND=(/usr/bin/php8.4 -d extension=ctype -d extension=tokenizer -d zend_extension=opcache) ;;
	java*) COMMAND=("/usr/lib/jvm/java-$version-openjdk-arm64/bin/java") ;;
	esac
	case $1 in
	*-jit) COMMAND+=(-dopcache.{enable_cli=1,jit=function,jit_buffer_size=16M,file_update_protection=0}) ;;
	esac
}

# Makes the command bin/$1. A runtime of a later Debian gets that release's /etc and /usr.
provide() {
	locate "$1"
	ln -s "$ROOT" "roots/$1"
	# shellcheck disable=SC2016
	[ "$ROOT" = "$(arm64_dir large)" ] || COMMAND=(unshare --mount sh -c
		'mount --bind "$0/etc" /etc && mount --bind "$0/usr" /usr && exec "$@"' "$ROOT" "${COMMAND[@]}")
	printf '#!/bin/sh\nexec %s"$@"\n' "$(printf '%q ' "${COMMAND[@]}")" >"bin/$1"
	chmod +x "bin/$1"
}

setup_file() {
	local runtime

	export SHARED
	SHARED=$(mktemp -d /var/tmp/oprof-runtimes.XXXXXX)
	cd "$SHARED" || return
	mkdir bin roots
	for runtime in "${RUNTIMES[@]}"; do
		provide "$runtime"
	done
	"$(debians_jdk)/bin/javac" -d classes "$JAVA_SOURCES"/{Split,Judge,Tree}.java
	cross_compile runtimes/java/through_c -shared -fPIC -I"$(debians_jdk)"/include{,/linux} -o libthrough.so
	apt-get download php-parser 2>/dev/null
	dpkg-deb -x php-parser_*.deb php-parser
	cp -rL "$(arm64_dir large)/usr/share/nodejs/acorn" .
	cp "$TOP/README.md" text.md
}

teardown_file() {
	rm -r "$SHARED"
}

# record_in_guest JOB SOURCE RUNTIME...: its results are then in the current directory.
record_in_guest() {
	local reads=() root

	while read -r root; do
		reads+=(--read "$root")
	done < <(realpath "$SHARED"/roots/* | sort -u)
	[ ! -d "$OPROF_BUILD/conda" ] || reads+=(--read "$OPROF_BUILD/conda")
	(cd "$SHARED" && in_guest arm64 "${reads[@]}" --write . -- "$TOP/tests/matrix/record-runtimes" "$*")
	cd "$SHARED/$1" || return
}

# judge_each FUNCTION RUNTIME...: tries them all before it fails.
judge_each() {
	local runtime failed=''

	for runtime in "${@:2}"; do
		run bash -ec "$(declare -f); $(declare -p MARKS PROGRAMS JAVA_GAP); $1 $runtime"
		echo "# $runtime: ${output//$'\n'/$'\n'# }" >&3
		[ "$status" = 0 ] || failed+=" $runtime"
	done
	assert_equal "$failed" ''
}

# read_stacks RUNTIME SESSION [OPREPORT_ARGUMENT...]: leaves its stacks in ./folded, with their lines.
read_stacks() {
	opreport --format=folded -g --session-dir="$2" --root="$SHARED/roots/$1" event:CPU_CLK_UNHALTED \
		"tgid:$(<"$1.pid")" "${@:3}" >folded 2>warnings || fail "$(<warnings)"
}

# share REGEX [AMONG]: the percentage of the samples in ./folded, or of those that match AMONG.
share() {
	REGEX=$1 AMONG=${2-} awk '$0 ~ ENVIRON["AMONG"] {
		all += $NF
		if ($0 ~ ENVIRON["REGEX"]) some += $NF
	} END { if (!all) exit 1; printf "%.1f\n", 100 * some / all }' folded
}

describe_marks() {
	echo "$(awk '{ n += $NF } END { print n }' folded) samples," \
		"$(share '\[truncated\]')% truncated, $(share '\[(unknown|jit)\]')% unknown"
}

# place FILE MARK: how a frame on the line that ends with MARK is shown, as a regular expression.
place() {
	echo "[(]${1##*/}:$(marked "$1" "$2")[)]"
}

judge_split() {
	local file=split.py marks=(ONE THREE HOT) names=(one three work) hot one three source

	case $1 in
	ruby*) file=split.rb names=('App::Split#one' 'App::Split#three' App::Split.work) ;;
	php*) file=split.php names=(App.Split::{one,three,work}) ;;
	node*) file=split.js names=(light heavy Mixer.mix) marks=({light,heavy}"'s call" hot) ;;
	java*) file=java/Split.java names=(Split.{small,large,work}) marks=({small,large}' call' 'the loop') ;;
	esac
	hot="${names[2]} $(place $file "${marks[2]}")"
	[[ $1 != *jit ]] || hot="${names[2]} "
	one=";${names[0]} $(place $file "${marks[0]}");$hot"
	three=";${names[1]} $(place $file "${marks[1]}");$hot"
	for source in perf bpf module; do
		assert_equal "$(stat_of source --session-dir=$source)" $source
		read_stacks "$1" $source
		echo "$source: $(share "$one" "$one|$three")% for 25%; $(describe_marks)"
		assert_near "$(share "$one" "$one|$three")" 25 5
		assert_at_least "$(share "$one|$three")" 60
		assert_between "$(share '\[(truncated|jit)\]')" 0 1
		# The perf source drops a reading that comes late, and an emulated one often does.
		assert_between "$(share "$MARKS")" 0 "$([ $source = perf ] && echo 10 || echo 1)"
	done
}

judge_program() {
	local part whole

	case $1 in
	python*) part=';_?tokenize([; ]|$)' whole=';_run_module_as_main;_run_code;(.*;)?<module>;_?main;(.*;)?_?tokenize' ;;
	ruby*) part='RDoc::Markdown#_Doc;' whole=';<main>;RDoc::Markdown.parse;RDoc::Markdown#parse;' ;;
	php*) part='ParserAbstract::doParse' whole=';\{main\};PhpParser.Parser.Multiple::parse;' ;;
	# Debian's node 24 has no names for the methods of its loader, in its own profiles either.
	node24) part='[.;]parseStatement' whole=';executeUserEntryPoint;.*parseTopLevel;' ;;
	node*) part='[.;]parseStatement' whole=';Module._compile;.*parseTopLevel;' ;;
	java*) part='JavaCompiler\.compile' whole=';com\.sun\.tools\.javac\.Main\.main;' ;;
	esac
	read_stacks "$1" oprofile_data
	describe_marks
	sed -Ei 's/ \([^;()]*\)//g' folded
	assert_all "$part" "$whole|$MARKS"
	assert_between "$(share "$MARKS" "$part")" 0 5
}

# At this rate only some of the stops get a sample.
judge_stops() {
	local judged wrong=0 right=100 bare=()

	case $1 in
	python*)
		read_stacks "$1" oprofile_data -f
		read -r judged wrong < <(python3 "$TOP/tests/cli/judge_python.py" stops "$1.out" <folded)
		;;
	node*)
		read_stacks "$1" oprofile_data -f
		judged=$("$TOP/tests/cli/judge_node.py" "$1.out" <folded)
		;;
	java*)
		read_stacks "$1" oprofile_data
		judged=$(stopped_stacks | wc -l)
		wrong=$(stopped_stacks | comm -23 - <(sort -u "$1.out") | tee /dev/stderr | wc -l)
		;;
	*)
		[[ $1 != ruby* ]] || bare=(--bare)
		read_stacks "$1" oprofile_data
		read -r stops judged right < <(python3 "$TOP/tests/cli/judge_stops.py" "$1.out" "${bare[@]}" <folded)
		judged=$((stops * ${judged%.*} / 100))
		;;
	esac
	echo "$judged stops; $(describe_marks)"
	assert_equal "$wrong" 0
	assert_at_least "$right" 99
	assert_at_least "$judged" 10
}

judge_steps() {
	local file seen marked wrong

	for file in "$1".{interpreted,baseline,optimized}; do
		read -r seen marked wrong < <("$TOP/tests/cli/judge_tree.py" <"$file")
		echo "${file##*.}: $(wc -l <"$file") places in $seen functions, $marked% marked, $wrong wrong"
		assert_equal "$wrong" 0
		assert_at_least "$seen" 11
		assert_between "$marked" 0 5
	done
}

@test "arm64: on each source, a function's time is split between its callers, at the right lines" {
	record_in_guest split perf,bpf,module "${RUNTIMES[@]}"
	judge_each judge_split "${RUNTIMES[@]}"
}

@test "arm64: the frames are those of each runtime's own backtraces" {
	record_in_guest stops module "${RUNTIMES[@]}"
	judge_each judge_stops "${RUNTIMES[@]}"
}

@test "arm64: tokenize, RDoc, PHP-Parser, acorn and javac have whole stacks" {
	record_in_guest programs bpf "${RUNTIMES[@]}"
	judge_each judge_program "${RUNTIMES[@]}"
}

@test "arm64: no instruction of Java or JavaScript has a false frame, in any tier" {
	local stepped

	mapfile -t stepped < <(printf '%s\n' "${RUNTIMES[@]}" | grep -E '^(java|node)')
	[ ${#stepped[@]} -gt 0 ] || skip "OPROF_RUNTIMES has neither"
	record_in_guest steps - "${stepped[@]}"
	judge_each judge_steps "${stepped[@]}"
}
