# SPDX-License-Identifier: GPL-2.0-or-later
AM_CPPFLAGS = -include config.h -I$(srcdir) $(POPT_CFLAGS) $(ELF_CFLAGS) $(COMPRESS_CFLAGS) \
	$(CURSES_CFLAGS) $(LIBBPF_CFLAGS)
# Without errno, sqrt() is one instruction, and no program loads libm.
# Callbacks have fixed signatures, so an unused parameter says nothing.
AM_CFLAGS = -std=gnu11 -pthread -fno-math-errno -Wall -Wextra -Wno-unused-parameter -Wshadow \
	-Wvla -Wmissing-prototypes -Wstrict-prototypes -Werror=unused-result $(WERROR_CFLAGS)
# The tables of libopcodes need thousands of relocations, which take far less room when packed.
AM_LDFLAGS = -Wl,--as-needed -Wl,-z,pack-relative-relocs
ARFLAGS = cr

# Each program loads only the libraries that it calls.
OP_LIBS = libop.a $(POPT_LIBS) $(ELF_LIBS) $(COMPRESS_LIBS) $(PFM_LIBS) $(BINUTILS_LIBS) \
	$(ZYDIS_LIBS) $(LIBBPF_LIBS) -lm
LDADD = libutils.a $(OP_LIBS)
UNIT_LIBS = libdaemon.a $(LDADD) $(CAP_LIBS) $(CMOCKA_LIBS)

noinst_LIBRARIES = libop.a libdaemon.a libutils.a
libop_a_SOURCES =
libdaemon_a_SOURCES =
check_PROGRAMS =
include libop/sources.am
include libop/elf/sources.am
include libop/fleet/sources.am
include libop/kernel/sources.am
include libop/runtime/sources.am
include libop/unwind/sources.am
include daemon/sources.am
include daemon/source/bpf/sources.am
include utils/sources.am
include tests/unit/tests.am

dist_man_MANS = \
	doc/ocount.1 doc/opannotate.1 doc/oparchive.1 doc/opcontrol.1 doc/operf.1 doc/opgprof.1 \
	doc/ophelp.1 doc/opimport.1 doc/opreport.1 doc/oprofiled.1 doc/opsend.1 doc/optop.1
dist_doc_DATA = \
	CONTRIBUTING.md README.md \
	doc/annotate.md doc/architecture.md doc/arm64.md doc/blocked.md doc/counters.md \
	doc/driver.md doc/exports.md doc/figures.md doc/from-oprofile.md doc/glossary.md doc/jit.md \
	doc/fleet.md doc/fleet-schema.md doc/importing.md doc/page.md \
	doc/mappings.md doc/names.md doc/operating.md doc/probes.md doc/processes.md doc/report.png \
	doc/reports.md doc/runtimes.md doc/sources.md doc/stacks.md doc/store.md doc/tuning.md
completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = completions/oprof

# Unit tests; "make check" runs them.
TESTS = $(check_PROGRAMS)

# Programs for the command-line tests and the benchmark; "make tools" builds them.
EXTRA_PROGRAMS = tests/bench/buffers tests/bench/history tests/bench/hosts tests/bench/replay \
	tests/guest/interface tests/guest/recipes \
	tests/judge/answer tests/judge/step tests/tools/make_session tests/tools/symbolize
tests_bench_buffers_LDADD = libdaemon.a $(LDADD)
tests_bench_replay_LDADD = libdaemon.a $(LDADD)
tests_guest_interface_SOURCES = \
	tests/guest/driver/bundles.c tests/guest/driver/devices.c tests/guest/driver/notes.c \
	tests/guest/driver/rig.c tests/guest/driver/rig.h tests/guest/driver/samples.c \
	tests/guest/driver/sysctls.c
tests_guest_interface_LDADD = $(UNIT_LIBS)
tests_guest_recipes_LDADD = $(UNIT_LIBS)
tests_judge_answer_SOURCES = tests/judge/answer.c tests/judge/target.c tests/judge/target.h
tests_judge_step_SOURCES = tests/judge/step.c tests/judge/target.c tests/judge/target.h
if ARCH_ARM64
EXTRA_PROGRAMS += tests/judge/arch/arm64_functions
tests_judge_arch_arm64_functions_SOURCES = \
	tests/judge/arch/arm64_functions.c tests/judge/target.c tests/judge/target.h
endif

# What the guest's tests profile is built here, since a compiler is slow under emulation.
guest_programs = \
	programs/bpf_busy programs/bpf_objects programs/children programs/without_bpf \
	programs/as_pid programs/bpf_spin programs/deep programs/mixed-go programs/probed \
	programs/probed-go programs/reads programs/split programs/stuck programs/waits programs/work \
	programs/loads programs/first.so programs/second.so programs/forks programs/tenth \
	programs/late_watch.so
subject = $(AM_V_GEN)$(MKDIR_P) programs &&
subject_flags = -O2 -g -fomit-frame-pointer -D_GNU_SOURCE -pthread
subject_go = GOCACHE=$(abs_builddir)/programs/cache CGO_ENABLED=1 CC=$(SUBJECT_CC)
if ARCH_X86
guest_programs += programs/swap_flags programs/work32
endif
if ARCH_ARM64
subject_flags += -mbranch-protection=standard
subject_go += GOARCH=arm64
guest_programs += programs/busy-arm32 programs/probed-retaa
endif
programs/%: tests/programs/%.c
	$(subject) $(SUBJECT_CC) $(subject_flags) -o $@ $<
programs/%: tests/programs/driver/%.c
	$(subject) $(SUBJECT_CC) $(subject_flags) -o $@ $<
programs/%: tests/programs/stacks/%.c
	$(subject) $(SUBJECT_CC) $(subject_flags) -o $@ $<
programs/%.so: tests/programs/%.c
	$(subject) $(SUBJECT_CC) $(subject_flags) -shared -fPIC -o $@ $<
programs/%.so: tests/programs/stacks/named.c
	$(subject) $(SUBJECT_CC) $(subject_flags) -shared -fPIC -DNAME=$* -DFRAME='sizeof("$*") * 32' -o $@ $<
programs/%32: tests/programs/driver/%.c
	$(subject) $(SUBJECT_CC) $(subject_flags) -m32 -o $@ $<
programs/%: tests/programs/%.cc
	$(subject) $(SUBJECT_CXX) $(subject_flags) -o $@ $<
programs/%-retaa: tests/programs/%.cc
	$(subject) $(SUBJECT_CXX) $(subject_flags) -march=armv8.3-a -o $@ $<
programs/%-arm32: tests/programs/%.go
	$(subject) $(subject_go) CGO_ENABLED=0 GOARCH=arm go build -o $@ $<
programs/%-go: tests/programs/%.go
	$(subject) $(subject_go) go build -o $@ $<
programs/mixed-go: tests/programs/stacks/mixed.go
	$(subject) $(subject_go) go build -o $@ $<

.PHONY: tools guest-programs
guest-programs: $(guest_programs)
tools: all
	$(AM_V_at)$(MAKE) $(AM_MAKEFLAGS) $(EXTRA_PROGRAMS) $(check_PROGRAMS)

CLEANFILES = $(EXTRA_PROGRAMS) html_files.c $(bpf_embedded) $(bpf_sources:.c=.o)
EXTRA_DIST = $(html_files) $(bpf_sources) $(bpf_headers) .eslintrc.json \
	autogen.sh .clang-format .clang-tidy module scripts systemd \
	tests/bench tests/cli tests/dist tests/fuzz tests/guest tests/judge tests/long \
	tests/matrix tests/programs tests/unit tests/workloads \
	debian/changelog debian/control debian/copyright debian/oprof-dkms.install \
	debian/oprof.install debian/oprof.postinst debian/oprof.postrm debian/rules \
	debian/source/format

systemdunitdir = $(prefix)/lib/systemd/system
units = oprof.service oprof-send.service

# bash-completion loads the file that has the command's name. The units are made here, where
# bindir is final.
install-data-hook:
	cd "$(DESTDIR)$(completiondir)" && for name in $(bin_PROGRAMS); do \
		rm -f $$name && $(LN_S) oprof $$name || exit; \
	done
	$(MKDIR_P) "$(DESTDIR)$(systemdunitdir)"
	for name in $(units); do \
		sed 's|[@]bindir@|$(bindir)|' $(srcdir)/systemd/$$name.in \
			>"$(DESTDIR)$(systemdunitdir)/$$name" && \
		chmod 644 "$(DESTDIR)$(systemdunitdir)/$$name" || exit; \
	done

uninstall-hook:
	for name in $(bin_PROGRAMS); do rm -f "$(DESTDIR)$(completiondir)/$$name"; done
	for name in $(units); do rm -f "$(DESTDIR)$(systemdunitdir)/$$name"; done

# The driver's sources are installed for DKMS, which finds them by itself if the prefix is /usr.
dkmsdir = $(prefix)/src/$(PACKAGE)-$(VERSION)
driver_sources = Kbuild dkms.conf *.[ch] arch/*.[ch] compat/*.h
moduledir = /lib/modules/$(LINUX_RELEASE)/updates

.PHONY: install-dkms uninstall-dkms driver install-driver uninstall-driver clean-driver
install-dkms:
	$(MKDIR_P) "$(DESTDIR)$(dkmsdir)/arch" "$(DESTDIR)$(dkmsdir)/compat"
	for file in $$(cd $(srcdir)/module && echo $(driver_sources)); do \
		$(INSTALL_DATA) $(srcdir)/module/$$file "$(DESTDIR)$(dkmsdir)/$$file" || exit; \
	done

uninstall-dkms:
	rm -rf "$(DESTDIR)$(dkmsdir)"

# Kbuild writes beside its sources, so it gets links to them.
driver:
	$(AM_V_at)$(MKDIR_P) driver/arch driver/compat
	$(AM_V_at)for file in $$(cd $(srcdir)/module && echo $(driver_sources)); do \
		ln -sf $(abs_srcdir)/module/$$file driver/$$file || exit; \
	done
	$(AM_V_at)$(MAKE) -C "$(LINUX_DIR)" M=$(abs_builddir)/driver modules

install-driver: driver
	$(MKDIR_P) "$(DESTDIR)$(moduledir)"
	$(INSTALL_DATA) driver/oprofile.ko "$(DESTDIR)$(moduledir)"
	test -n "$(DESTDIR)" || depmod $(LINUX_RELEASE)

uninstall-driver:
	test -z "$(LINUX_RELEASE)" || rm -f "$(DESTDIR)$(moduledir)/oprofile.ko"

clean-driver:
	rm -rf driver

install-data-local: install-dkms
uninstall-local: uninstall-dkms uninstall-driver
clean-local: clean-driver
	rm -rf programs
if BUILD_DRIVER
all-local: driver
install-exec-local: install-driver
endif
