# SPDX-License-Identifier: GPL-2.0-or-later
# The programs that our exports are for, at versions newer than Debian's.

load conda

# npm's settings are there, and each test has another.
OWN_HOME=$HOME

@test "the Firefox Profiler's own command reads our threads, times and names" {
	PATH=$(conda_env node24 nodejs=24)/bin:$PATH
	prefix=$OPROF_BUILD/npm
	[ -x "$prefix/node_modules/.bin/profiler-cli" ] ||
		HOME=$OWN_HOME npm install --silent --prefix "$prefix" @firefox-devtools/profiler-cli@0.10.0
	PATH=$prefix/node_modules/.bin:$PATH
	compile turns
	operf --separate-thread ./turns
	opreport --format=firefox -o profile.json
	# It has the names already, so it should ask nobody for any.
	mkdir nothing
	background python3 -u -m http.server --bind 127.0.0.1 --directory nothing 0 >server 2>asked
	wait_for test -s server
	profiler-cli load profile.json --symbol-server "$(grep -o 'http://[0-9.:]*' server)" 3>&-
	info=$(profiler-cli profile info)
	functions=$(profiler-cli thread functions --json)
	profiler-cli stop
	assert_matches "$info" 'worker \[tid [0-9]+\] - [12][0-9]{2}\.[0-9]+ms'
	assert_equal "$(jq -r '.functions[] | select(.name == "first" or .name == "last") |
		"\(.totalSamples) \(.name)"' <<<"$functions" | sort -k2)" \
		"$(opreport --children -n --merge=all | awk '$NF ~ /^(first|last)$/ { print $1, $NF }' | sort -k2)"
	assert_contains "$functions" 'turns!last'
	assert_equal "$(<asked)" ''
}

@test "a current Go optimises by our profile, and we read the one that it writes" {
	PATH=$(conda_env go1.26 go-nocgo=1.26)/bin:$PATH
	export GOTOOLCHAIN=local CGO_ENABLED=0 GOCACHE=$OPROF_BUILD/programs/cache
	echo 'module hot' >go.mod
	cat >main.go <<-END
		package main

		import ("os"; "runtime/pprof")

		func large(n int) int {
		$(printf '\tn = n*%d + n>>3\n' {3..40})
			return n
		}

		func small(n int) int {
			return large(n) + 1
		}

		func main() {
			file, _ := os.Create("own.pprof")
			pprof.StartCPUProfile(file)
			n := len(os.Args)
			for i := 0; i < 2e7; i++ {
				n = small(n)
			}
			pprof.StopCPUProfile()
			println(n)
		}
	END
	assert_lacks "$(go build -gcflags=-m 2>&1)" 'inlining call to large'
	operf ./hot
	opreport --format=pprof --inline -o ours.pprof
	opreport --format=pprof -o plain.pprof
	go build -pgo=plain.pprof -o other
	assert_matches "$(go tool pprof -top -symbolize=none ours.pprof)" 'main\.small \(inline\)$'
	assert_contains "$(go build -pgo=ours.pprof -gcflags=-m 2>&1)" 'inlining call to large'
	opimport --session-dir=in own.pprof
	assert_equal "$(opreport -l -n --session-dir=in | awk '{ print $NF, $1 }' | sort)" \
		"$(go tool pprof -top -nodefraction=0 -sample_index=samples own.pprof |
			awk 'rows && $1 { print $6, $1 } $1 == "flat" { rows = 1 }' | sort)"
}
