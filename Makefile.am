# SPDX-License-Identifier: GPL-2.0-or-later
AM_CPPFLAGS = -include config.h -I$(srcdir) $(POPT_CFLAGS) $(ELF_CFLAGS) $(COMPRESS_CFLAGS)
# Callbacks have fixed signatures, so an unused parameter says nothing.
AM_CFLAGS = -std=gnu11 -pthread -Wall -Wextra -Wno-unused-parameter -Wshadow -Wvla \
	-Wmissing-prototypes -Wstrict-prototypes $(WERROR_CFLAGS)
AM_LDFLAGS = -Wl,--as-needed
ARFLAGS = cr

# Each program loads only the libraries that it calls.
OP_LIBS = libop.a $(POPT_LIBS) $(ELF_LIBS) $(COMPRESS_LIBS) $(PFM_LIBS) $(IBERTY_LIBS) \
	$(ZYDIS_LIBS) -lm
LDADD = libutils.a $(OP_LIBS)
UNIT_LIBS = libdaemon.a $(LDADD) $(CAP_LIBS) $(CMOCKA_LIBS)

noinst_LIBRARIES = libop.a libdaemon.a libutils.a
libop_a_SOURCES =
libdaemon_a_SOURCES =
libutils_a_SOURCES =
bin_PROGRAMS =
# Unit tests; "make check" runs them.
check_PROGRAMS =
TESTS = $(check_PROGRAMS)
# Programs for the command-line tests and the benchmark; "make tools" builds them.
EXTRA_PROGRAMS =
dist_man_MANS =
dist_doc_DATA = README.md
completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA =
BUILT_SOURCES =
CLEANFILES = $(EXTRA_PROGRAMS)
EXTRA_DIST = autogen.sh .clang-format .clang-tidy scripts tests/bench tests/cli tests/fuzz \
	tests/guest tests/programs tests/workloads

.PHONY: tools
tools: $(EXTRA_PROGRAMS)

include mk/core.am
include mk/driver.am
include mk/stacks.am
include mk/names.am
include mk/reports.am
include mk/control.am
include mk/annotate.am
include mk/views.am
include mk/probes.am
