# SPDX-License-Identifier: GPL-2.0-or-later
# Perf maps of runtimes that are newer than Debian's.

load conda
load ../cli/stacks

@test "a forked Python has the names of the frames that it inherited, and of its own" {
	prefix=$(conda_env py312 python=3.12)
	cat >server.py <<-'END'
		import os, time
		def work():
		    while time.process_time() < 1:
		        sum(range(1000))
		def serve():
		    print(f"/tmp/perf-{os.getpid()}.map", flush=True)
		    if os.fork():
		        os.wait()
		    else:
		        print(f"/tmp/perf-{os.getpid()}.map", flush=True)
		        work()
		serve()
	END
	record "$prefix/bin/python3.12" -X perf server.py >paths
	xargs rm <paths
	assert_at_least "$(share_of ';py::serve:.*;py::work:' --native)" 70
	assert_at_least "$(share_of ';serve;work')" 70
	assert_equal "$(share_of 'py::(serve|work)')" 0.00
}
