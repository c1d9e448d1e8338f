dnl SPDX-License-Identifier: GPL-2.0-or-later
dnl OP_REQUIRE_LIB(VARIABLE, LIBRARY, FUNCTION, HEADER, DEBIAN-PACKAGE)
dnl For libraries that have no pkg-config file.
AC_DEFUN([OP_REQUIRE_LIB], [
AC_CHECK_HEADER([$4], [], [AC_MSG_ERROR([$4 is missing; install $5])], [#define PACKAGE "oprof"])
AC_CHECK_LIB([$2], [$3], [AC_SUBST([$1], [-l$2])], [AC_MSG_ERROR([lib$2 is missing; install $5])])
])
dnl OP_REQUIRE_PKG(PREFIX, MODULES, DEBIAN-PACKAGES)
AC_DEFUN([OP_REQUIRE_PKG], [
PKG_CHECK_MODULES([$1], [$2], [], [AC_MSG_ERROR([$2 is missing; install $3])])
])
