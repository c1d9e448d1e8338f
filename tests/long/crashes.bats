# SPDX-License-Identifier: GPL-2.0-or-later

load ../cli/helpers
load crashes

@test "200 SIGKILLs of the daemon lose nothing that a dump acknowledged" {
	kill_rounds 200
}

@test "20 power cuts lose nothing that a dump acknowledged" {
	compile split
	mkdir out
	echo 0 >out/acknowledged
	cat >round <<-'END'
		set -e
		samples() { opreport --stats --session-dir=/mnt/disk/s 2>out/warnings | sed -n 's/^samples //p'; }
		if [ -d /mnt/disk/s ]; then
			[ "$(samples)" -ge "$(cat out/acknowledged)" ]
			if grep damaged out/warnings; then exit 1; fi
		fi
		[ "$1" != last ] || exit 0
		./split 100000000 &
		opcontrol --session-dir=/mnt/disk/s --pid=$! --commit-interval=50ms --segment-time=1s --start
		sleep 0.5
		opcontrol --stop
		samples >out/acknowledged
		opcontrol --start
		sleep "$1"
		touch out/cut
		power-cut
	END
	RANDOM=1
	for _ in {1..20}; do
		rm -f out/cut
		"$TOP/scripts/vm" --no-build --disk disk.img --write out -- sh round "$((RANDOM % 2)).$RANDOM" || true
		[ -e out/cut ]
	done
	"$TOP/scripts/vm" --no-build --disk disk.img --write out -- sh round last
	assert_at_least "$(<out/acknowledged)" 5000
}
