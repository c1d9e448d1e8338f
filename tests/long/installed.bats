# SPDX-License-Identifier: GPL-2.0-or-later
# In a guest, this installs the packages, has DKMS build the driver, runs the service under
# systemd, and removes it all again.

load ../cli/helpers
load ../cli/fleet

@test "the packages install, DKMS builds the driver, and the services record on every source and send" {
	flock "$OPROF_BUILD" make -s -C "$OPROF_BUILD" dist
	tar -xzf "$OPROF_BUILD"/oprof-*.tar.gz
	(cd oprof-* && DEB_BUILD_OPTIONS='nocheck noopt' dpkg-buildpackage -b -uc -us >../log 2>&1) ||
		fail "$(tail -n 30 log)"
	apt-get download dkms
	compile split
	start_fleet && stop_fleet
	linux=$("$TOP/scripts/guest/kernel" 6.1)
	"$TOP/scripts/vm" --no-build --kernel 6.1 --timeout 1800 --read /var/lib/dpkg --read "$linux" \
		--read "$OPROF_CACHE" -- bash "$TOP/tests/long/operator.bash" "$linux/build" "$OPROF_CACHE"
}
