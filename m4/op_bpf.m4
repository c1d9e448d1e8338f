dnl SPDX-License-Identifier: GPL-2.0-or-later
dnl Sets BPF_CC, BPF_CPPFLAGS, LIBBPF_CFLAGS and LIBBPF_LIBS, the condition BUILD_BPF, and defines
dnl OP_HAVE_BPF. With --with-bpf a missing tool is an error; by default BPF is then left out.
AC_DEFUN([OP_WITH_BPF], [
AC_ARG_WITH([bpf], [AS_HELP_STRING([--without-bpf], [leave out the bpf source])],
	    [], [with_bpf=check])
AC_ARG_VAR([BPF_CC], [a clang that compiles for the target bpf])
op_bpf=no
AS_IF([test "$with_bpf" != no], [
	AC_CHECK_PROGS([BPF_CC], [clang])
	PKG_CHECK_MODULES([LIBBPF], [libbpf >= 1.0], [op_bpf=${BPF_CC:+yes}], [:])
	op_bpf_cure="install clang and libbpf-dev (on Fedora, libbpf-devel)"
	AS_IF([test "$op_bpf" = yes], [],
	      [test "$with_bpf" = yes], [AC_MSG_ERROR([cannot build the bpf source; $op_bpf_cure])],
	      [AC_MSG_WARN([the bpf source is left out; to have it, $op_bpf_cure])])
])
dnl For that target, clang does not look where Debian keeps <asm/types.h>.
op_sysroot=$($CC -print-sysroot 2>/dev/null)
op_headers=${op_sysroot%/}/usr/include/$($CC -print-multiarch 2>/dev/null)
AC_SUBST([BPF_CPPFLAGS], ["${op_sysroot:+--sysroot=$op_sysroot }-idirafter $op_headers"])
AS_IF([test "$op_bpf" = yes], [AC_DEFINE([OP_HAVE_BPF], [1], [Whether BPF programs are built in.])])
AM_CONDITIONAL([BUILD_BPF], [test "$op_bpf" = yes])
])
