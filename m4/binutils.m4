dnl SPDX-License-Identifier: GPL-2.0-or-later
dnl Sets BINUTILS_LIBS, and defines OP_DEMANGLE_H as the header of libiberty's demanglers.
dnl Defines HAVE_PRINT_INSN_* for the instruction sets that libopcodes has.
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
op_disassembles=no
OP_CHECK_INSTRUCTION_SET([i386])
OP_CHECK_INSTRUCTION_SET([aarch64])
AS_IF([test $op_disassembles = no],
      [AC_MSG_ERROR([cannot link libopcodes.a and libiberty; $op_binutils])])
LIBS=$op_libs
])

dnl libop/arch/arm64/disasm.c stands in for the two functions of libbfd, and so does this program.
AC_DEFUN([OP_CHECK_INSTRUCTION_SET], [
AC_CACHE_CHECK([whether libopcodes has $1], [op_cv_opcodes_$1],
	[AC_LINK_IFELSE([AC_LANG_PROGRAM([[
		int print_insn_$1(void);
		void bfd_get_bits(void) {}
		void _bfd_error_handler(void) {}]], [[return print_insn_$1();]])],
		[op_cv_opcodes_$1=yes], [op_cv_opcodes_$1=no])])
AS_IF([test $op_cv_opcodes_$1 = yes],
      [op_disassembles=yes
       AC_DEFINE(AS_TR_CPP([HAVE_PRINT_INSN_$1]), [1], [Whether libopcodes has $1.])])
])
