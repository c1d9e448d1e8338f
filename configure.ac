dnl SPDX-License-Identifier: GPL-2.0-or-later
AC_INIT([oprof], [2.0.0])
AC_CONFIG_SRCDIR([module/uapi.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_CANONICAL_HOST
AS_CASE([$host_cpu], [x86_64], [op_arch=x86], [aarch64], [op_arch=arm64],
	[AC_MSG_ERROR([oprof runs on x86-64 and arm64, and not on $host_cpu])])
AM_CONDITIONAL([ARCH_X86], [test $op_arch = x86])
AM_CONDITIONAL([ARCH_ARM64], [test $op_arch = arm64])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
: "${AR_FLAGS=cr}"
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_LN_S
PKG_PROG_PKG_CONFIG

OP_REQUIRE_PKG([POPT], [popt], [libpopt-dev])
OP_REQUIRE_PKG([ELF], [libelf libdw], [libelf-dev and libdw-dev])
OP_REQUIRE_PKG([COMPRESS], [libzstd libxxhash zlib liblzma],
	       [libzstd-dev, libxxhash-dev, zlib1g-dev and liblzma-dev])
OP_REQUIRE_PKG([CURSES], [ncursesw], [libncurses-dev])
OP_REQUIRE_PKG([CAP], [libcap], [libcap-dev])
OP_REQUIRE_LIB([PFM_LIBS], [pfm], [pfm_initialize], [perfmon/pfmlib.h], [libpfm4-dev])
AS_IF([test $op_arch = x86], [
OP_REQUIRE_LIB([ZYDIS_LIBS], [Zydis], [ZydisDecoderDecodeFull], [Zydis/Zydis.h], [libzydis-dev])
])
OP_REQUIRE_BINUTILS
OP_WITH_BPF

dnl Loaded only when DEBUGINFOD_URLS is set, since it brings in dozens of libraries.
AC_CHECK_HEADERS([elfutils/debuginfod.h])
dnl Likewise loaded only by opreport --serve.
AC_CHECK_HEADER([microhttpd.h], [],
		[AC_MSG_WARN([opreport --serve is left out; to have it, install libmicrohttpd-dev])])
AM_CONDITIONAL([BUILD_SERVER], [test "$ac_cv_header_microhttpd_h" = yes])
dnl Likewise loaded only for a fleet.
AC_CHECK_HEADER([curl/curl.h], [],
		[AC_MSG_WARN([fleets are left out; to have them, install libcurl4-openssl-dev])])
AM_CONDITIONAL([BUILD_FLEET], [test "$ac_cv_header_curl_curl_h" = yes])
dnl Only the tests need cmocka, and they link if it is installed after configure has run.
PKG_CHECK_MODULES([CMOCKA], [cmocka], [], [CMOCKA_LIBS=-lcmocka])
dnl The programs that the tests profile are built by GCC, whichever compiler builds oprof.
AC_PATH_TOOL([SUBJECT_CC], [gcc], [gcc])
AC_PATH_TOOL([SUBJECT_CXX], [g++], [g++])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make compiler warnings errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR_CFLAGS], [-Werror])])

OP_WITH_LINUX

build_date=$(LC_ALL=C date -u -d "@${SOURCE_DATE_EPOCH:-$(date +%s)}" '+%b %e %Y')
AC_DEFINE_UNQUOTED([OP_BUILD_DATE], ["$build_date"], [The date that --version prints.])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
