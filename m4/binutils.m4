dnl SPDX-License-Identifier: GPL-2.0-or-later
dnl Sets BINUTILS_LIBS, and defines OP_DEMANGLE_H as the header of libiberty's demanglers.
dnl
dnl libopcodes changes its structures and its name in every release of binutils, so no installed
dnl program can depend on the shared library. The archive is named outright, which also passes by
dnl a libopcodes.so that is a linker script, as Fedora's is.
AC_DEFUN([OP_REQUIRE_BINUTILS], [
op_binutils="install binutils-dev and libiberty-dev (on Fedora, binutils-devel)"
AC_CHECK_HEADER([dis-asm.h], [], [AC_MSG_ERROR([dis-asm.h is missing; $op_binutils])],
		[#define PACKAGE "oprof"])

op_demangle_h=
for op_header in libiberty/demangle.h demangle.h; do
	AC_CHECK_HEADER([$op_header], [op_demangle_h=$op_header; break], [],
			[#define HAVE_DECL_BASENAME 1])
done
AS_IF([test -z "$op_demangle_h"], [AC_MSG_ERROR([demangle.h is missing; $op_binutils])])
AC_DEFINE_UNQUOTED([OP_DEMANGLE_H], [<$op_demangle_h>], [The header of libiberty's demanglers.])

AC_SUBST([BINUTILS_LIBS], ["-l:libopcodes.a -liberty"])
op_libs=$LIBS
LIBS="$BINUTILS_LIBS $LIBS"
AC_CHECK_FUNC([print_insn_i386], [],
	      [AC_MSG_ERROR([cannot link libopcodes.a and libiberty; $op_binutils])])
LIBS=$op_libs
])
