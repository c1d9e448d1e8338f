#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# How reports show the functions of runtimes, and which native frames they fold into them.

load helpers
load reports

LOOP='/py!_PyEval_EvalFrameDefault'

# folded_gives ARGUMENT... <"STORED -> SHOWN" lines: each stack, stored alone, is shown so.
folded_gives() {
	local stored shown

	while read -r stored _ shown; do
		rm -rf oprofile_data
		printf '%s\n' "end ${END:-1}" "1 $stored" | make_session
		assert_equal "$(report --format=folded "$@")" "app;$shown 1"
	done
}

compare() {
	opreport "$@" '{' session:old '}' '{' session:new '}'
}

@test "all reports agree on random sessions, and --native is the view without runtimes" {
	python3 -B "$BATS_TEST_DIRNAME/folding.py" 2 7 13
}

@test "a script's caller calls its callee directly, in each language" {
	folded_gives <<-END
		/py!PyEval_EvalCode;[python]!f;$LOOP;/py!call_function.lto_priv.0;/py!;[python]!g;$LOOP;/py!_TAIL_CALL_NOP -> f;g
		[ruby]!A#f;/rb!vm_exec_core;/rb!vm_call_cfunc_with_frame;/rb!rb_yield;/rb!rb_vm_exec;[ruby]!g;/rb!vm_exec_core -> A#f;g
		[php]!f;/php!execute_ex;/php!ZEND_DO_FCALL_SPEC_RETVAL_USED_HANDLER;[php]!g;/php!execute_ex;[jit]! -> f;g
		/js!Builtins_JSEntry;[javascript]!f;/js!Builtins_InterpreterEntryTrampoline;/js!Builtins_AddHandler -> f
		/vm!_ZN9JavaCalls11call_helperEP9JavaValue;[jit]!;[java]!A.f;[java]!A.g;[jit]! -> A.f;A.g
		[java]!A.f;[jit]!;/libjni!sort;[java]![call\\x20stub];[jit]!;[java]!A.g;[jit]! -> A.f;sort;A.g
	END
}

@test "named work, other libraries, the kernel and stacks without a script stay" {
	folded_gives <<-END
		[python]!f;$LOOP;/py!;/py!list_sort;/py!_PyEval_Vector;[python]!key;$LOOP -> f;list_sort;key
		[python]!f;$LOOP;/py!gc_collect_main;/py! -> f;gc_collect_main
		[python]!f;$LOOP;/libz! -> f;libz+0x1a2b0
		[python]!f;$LOOP;/libc!qsort;/py! -> f;qsort;py+0x1a2b0
		[python]!f;$LOOP;/libc!qsort;/py!;/py!PyObject_Call;[python]!g;$LOOP -> f;qsort;g
		[python]!f;$LOOP;vmlinux!call_function -> f;call_function_[k]
		[python]!f;$LOOP;/py!vm_exec -> f;vm_exec
		[javascript]!f;[jit]!;[jit]! -> f;[jit]+0x1a2b0
		/py!;/py!_PyEval_Vector;$LOOP -> py+0x1a2b0;_PyEval_Vector;_PyEval_EvalFrameDefault
	END
}

@test "with a perf map nothing is named twice, and its name stands in for an unknown one" {
	folded_gives <<-END
		[jit]!py::f:/a.py;[python]!f;$LOOP;/py!py_trampoline_evaluator;[jit]!py::g:/a.py;[python]!g;$LOOP -> f;g
		[javascript]!f;[jit]!JS:~f;[javascript]!g;[jit]!JS:*g -> f;g
		[jit]!call_stub;[java]!A.f;[jit]!Interpreter;[java]![unknown];[jit]!A.g() -> A.f;A.g()
		[java]![unknown];[jit]!Interpreter -> [unknown]
	END
}

@test "frames lost between a script and the native stack are marked" {
	stack="[python]!f;[unknown]!;[python]!g;[unknown]!;/libz!deflate"
	END=4 folded_gives <<-END
		$stack -> [truncated];f;g;[unknown];deflate
		[python]!f;[unknown]!;/py!_PyEval_Vector;[python]!g;$LOOP -> [truncated];f;g
	END
	END=4 folded_gives --native <<<"$stack -> [truncated];deflate"
	assert_contains "$(<warnings)" 'most end in libz, as at deflate'
}

@test "a frame has its file and line, and namesakes can be told apart" {
	make_session <<-END
		8 [python]!<module>@/srv/a/__init__.py@1@20;[python]!<lambda>@/srv/x.py@3@4;$LOOP
		4 [python]!<module>@/srv/a/__init__.py@1@21;[python]!<lambda>@/srv/x.py@9;$LOOP
		2 [python]!<module>@/srv/b/__init__.py@1@7;$LOOP;/py!
		1 [python]!<module>@/srv/b/__init__.py@1@8;$LOOP
	END
	assert_report -d <<-'END'
		00000000 8 53.3333 x.py:3 <lambda>
		00000000 8 100.000 x.py:4
		00000000 4 26.6667 x.py:9 <lambda>
		00000000 4 100.000 x.py:9
		00000000 3 20.0000 b/__init__.py <module>
		00000000 2 66.6667 __init__.py:7
		00000000 1 33.3333 __init__.py:8
	END
	assert_report -l -g -f -i '<lambda>' <<-'END'
		8 66.6667 /srv/x.py:3 /srv/x.py:3 <lambda>
		4 33.3333 /srv/x.py:9 /srv/x.py:9 <lambda>
	END
	assert_report --format=folded -g --focus=lambda <<-'END'
		app;<module> (__init__.py:20);<lambda> (x.py:4) 8
		app;<module> (__init__.py:21);<lambda> (x.py:9) 4
	END
	assert_equal "$(opreport --format=json | jq -c '.functions[] | select(.self[0] == 3) |
		[.kind, .language, .file, .line, .address, .lines]')" \
		'["runtime","python","/srv/b/__init__.py",1,null,[{"line":7,"self":[2]},{"line":8,"self":[1]}]]'
	assert_matches "$(opreport --format=callgrind | xargs -d '\n')" ' <lambda>:9 .*calls=4 9 21 4'
	assert_matches "$(opreport --xml -d)" 'name="&lt;lambda&gt;" file="/srv/x.py" line="9"'
	opreport --format=pprof -o pprof
	assert_matches "$(GOCACHE=$OPROF_BUILD/programs/cache go tool pprof -top -lines pprof)" \
		' 8 .*<module> /srv/a/__init__.py:20$'
}

@test "the file of a package is shown with its directory" {
	echo "1 [python]!findall@/lib/re/__init__.py@1@2;$LOOP" | make_session
	assert_matches "$(report -l)" ' re/__init__.py +findall$'
}

@test "names are never demangled, and are text" {
	make_session <<-END
		2 [python]!_ZN1a1bEv@/a\\x1b[2J.py;$LOOP
		1 [ruby]!block (2 levels) in A#b@</script>;/rb!vm_exec
	END
	assert_report -l <<-'END'
		2 66.6667 a\x1b[2J.py _ZN1a1bEv
		1 33.3333 script> block (2 levels) in A#b
	END
	refuses 'no samples are left' opreport --focus='a::b'
	for view in -d '--tree -g' --format={xml,json,html,callgrind}; do
		# shellcheck disable=SC2086 # a list of options
		opreport $view >out
		run ! grep -P '\x1b' out
	done
}

@test "selections, totals by image, waits and probes go by the native code" {
	make_session <<-END
		event 0 TIMER 0 1000000
		event 3 OFF_CPU 0 0
		event 4 PROBE 0 0
		app /py
		6 [python]!f@/app.py;$LOOP
		2 [python]!f@/app.py;$LOOP;/libz!deflate
		use 1
		weight 5000
		1 [python]!f@/app.py;$LOOP;/libc!read
		use 2
		3 [python]!f@/app.py;$LOOP;/py!PyObject_Call
	END
	assert_equal "$(report --focus='^f$')" "$(report --native)"
	assert_report -l lib-image:/py <<<'6 100.000 app.py f'
	assert_equal "$(report -l /py | wc -l)" 2
	refuses 'name the interpreter' opreport -l image:app.py
	assert_report --format=folded event:OFF_CPU <<<'app;f (app.py);read;[sleep] 5'
	assert_report --format=folded --probes <<<'app;f (app.py);PyObject_Call 3'
}

@test "a comparison matches a function whose line and directory changed" {
	# session NAME DIRECTORY SHIFT COUNT...
	session() {
		make_session "$1" <<-END
			$4 [python]!<module>@$2/__init__.py@1;$LOOP
			$5 [python]!<module>@$2/b/__init__.py@1;$LOOP
			$6 [python]!<lambda>@$2/x.py@$((3 + $3));$LOOP
			$7 [python]!<lambda>@$2/x.py@$((9 + $3));$LOOP
			900 [jit]!py::f:$2/x.py
			900 [jit]!JS:$8f $2/my x.js:$((4 + $3)):10
			900 [jit]![JIT] f@lib/x.rb:$((4 + $3))
		END
	}
	session old /v1 0 900 100 900 100 '~'
	session new /srv/v2 2 900 100 900 100 '*'
	compare --fail-above=1 -n >rows
	assert_equal "$(grep -c ' 0~' rows) $(wc -l <rows)" '7 7'
	assert_equal "$(compare --format=folded | awk '$NF != $(NF - 1)')" ''
	assert_equal "$(compare --format=json | jq '[.functions[] | .self == .old_self] | all')" true

	rm -r oprofile_data/samples/new
	session new /v1 2 100 900 100 900 '*'
	run -2 compare --fail-above=5
	assert_matches "$output" 'regression: <module> .* in b/__init__.py'
	assert_matches "$output" 'regression: <lambda> .* in x.py:11'
}

@test "a function that one side did not sample makes no regression of its namesake" {
	printf '%s\n' "1 [python]!<lambda>@/v1/x.py@3;$LOOP" "900 [python]!<lambda>@/v1/x.py@9;$LOOP" \
		"900 [python]!run@/v1/a/x.py;$LOOP" | make_session old
	printf '%s\n' "900 [python]!<lambda>@/v2/x.py@10;$LOOP" "1 [python]!<lambda>@/v2/x.py@30;$LOOP" \
		"900 [python]!run@/v2/a/x.py;$LOOP" "1 [python]!run@/v2/b/x.py;$LOOP" | make_session new
	compare --fail-above=1
}

@test "approximate and unknown frames are counted, and mentioned once" {
	for name in old new; do
		printf '%s\n' "100 [python]!$name;$LOOP" 'runtime_stacks 100' 'runtime_approximate 90' \
			'runtime_unknown 20' | make_session $name
	done
	assert_equal "$(compare 2>&1 | grep -c 'approximate; .*--source=bpf')" 1
	assert_contains "$(opreport -l session:new 2>&1)" '20.0% of the stacks'
	assert_equal "$(opreport -l --native session:new 2>&1 >/dev/null)" ''
	assert_equal "$(stat_of runtime_approximate session:new)" 90
	assert_equal "$(opreport --format=json session:new |
		jq -c '.health | [.runtime_stacks, .runtime_unknown, .runtime_approximate]')" '[100,20,90]'
}

@test "opannotate finds a script's source, and a Java class's" {
	mkdir -p src/com/x src/pkg
	printf '%s\n' 'class A {' 'void f() {' 'work();' >src/com/x/A.java
	printf '%s\n' 'def g():' 'spin()' | tee src/pkg/util.py >src/util.py
	touch -d 2025-01-01 src/com/x/A.java
	make_session <<-END
		6 [java]!com.x.A.f@com/x/A.java@2@3;[jit]!
		3 [python]!g@/in/container/pkg/util.py@1@2;$LOOP
		1 [python]!g@/usr/lib/other/util.py@1@2;$LOOP
	END
	opannotate -s -d src >out 2>warnings
	assert_matches "$(<out)" '^ +6 60.0000 :work\(\);'
	assert_matches "$(<out)" ':void f\(\) \{ /\* com.x.A.f total: +6 '
	assert_equal "$(grep ':spin' out | xargs)" '3 30.0000 :spin()'
	assert_contains "$(<warnings)" 'cannot read the source file /usr/lib/other/util.py'
	assert_contains "$(<warnings)" 'src/pkg/util.py is newer than the recording'
	assert_lacks "$(<warnings)" A.java
	assert_matches "$(opannotate --hot=1 -d src 2>/dev/null)" ' 6 60.0000 :work'
	assert_contains "$(opannotate --hot 2>&1)" 'cannot read the source file com/x/A.java'
}

@test "a private file is not shown as the source of another user's script" {
	echo 'the password' >secret
	chmod 600 secret
	ln -s secret link.py
	for uid in 54321 "$EUID"; do
		printf '%s\n' 'pid 7' "uid $uid" "5 [python]!f@$PWD/link.py@1;$LOOP" | make_session "$uid"
	done
	assert_lacks "$(opreport --format=html session:54321)" 'the password'
	run opannotate -s session:54321
	assert_lacks "$output" 'the password'
	assert_contains "$output" 'it is private'
	assert_contains "$(opannotate -s -d . session:54321)" 'the password'
	assert_contains "$(opreport --format=html "session:$EUID")" 'the password'
}

@test "the page has a colour for each language, and a script's source" {
	printf '%s\n' 'def f():' 'spin()' >app.py
	{
		printf '%s\n' 'pid 7' "uid $EUID" "11 [python]!f@$PWD/app.py@1@2;$LOOP"
		printf '10 [%s]!f;[jit]!\n' java javascript wasm ruby php
	} | make_session
	opreport --format=html -o page.html
	PYTHONPATH=$BATS_TEST_DIRNAME timeout 200 python3 -B - <<-'END'
		from browser import Browser

		with Browser() as browser:
		    browser.open("page.html")
		    swatches = browser.value("[...document.querySelectorAll('#legend i')]"
		                             ".map(i => [i.nextSibling.data, i.style.background])")
		    assert {name for name, _ in swatches} == {*"python java javascript wasm ruby php".split()}
		    assert len({colour for _, colour in swatches}) == 6
		    assert "spin()" in browser.text("#details")
		    assert not browser.complaints(), browser.complaints()
	END
}

@test "every command works on a recorded script" {
	printf '%s\n' 'import time' 'def spin():' '    while time.process_time() < 0.4:' \
		'        for i in range(99999): i * i' 'spin()' >app.py
	operf /usr/bin/python3 app.py 2>/dev/null
	assert_matches "$(report -l /usr/bin/python3)" ' app.py spin$'
	assert_matches "$(opannotate -s 2>/dev/null)" '^ +[0-9]+ [ 0-9.]+ :        for i in'
	assert_contains "$(opannotate -a -t 5 2>/dev/null)" '<_PyEval_EvalFrameDefault>:'
	assert_matches "$(python3 -B "$BATS_TEST_DIRNAME/read_store.py" oprofile_data/samples/current)" \
		";<module> \\($PWD/app.py:1:5\\);spin \\($PWD/app.py:2:4\\);_PyEval_EvalFrameDefault [0-9]+$"
	oparchive -o archive 2>/dev/null
	assert_equal "$(report -l archive:archive)" "$(report -l)"
	assert_matches "$(optop -b /usr/bin/python3 app.py)" ' app.py +spin$'
	assert_matches "$(optop -b --native /usr/bin/python3 app.py)" ' _PyEval_EvalFrameDefault$'
}

@test "image: with the kernel, which ran for applications, names the tag that selects it" {
	make_session <<-END
		event 0 TIMER 0 1000000
		app /app
		flags 3
		2 /app!main;vmlinux!schedule
	END
	refuses 'select them with lib-image:' opreport -l image:vmlinux
	assert_equal "$(stat_of samples lib-image:vmlinux)" 2
}
