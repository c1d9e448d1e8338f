dnl SPDX-License-Identifier: GPL-2.0-or-later
dnl OP_SONAME(MACRO, LIBRARY)
dnl Defines MACRO as the name under which dlopen() finds the library that -lLIBRARY links.
AC_DEFUN([OP_SONAME], [
AC_CHECK_TOOL([READELF], [readelf], [readelf])
AC_MSG_CHECKING([for the shared object name of lib$2])
op_soname=$(LC_ALL=C $READELF -d "$($CC $LDFLAGS -print-file-name=lib$2.so)" |
	sed -n 's/.*SONAME.*\@<:@\(.*\)\@:>@$/\1/p')
AS_IF([test -z "$op_soname"], [AC_MSG_ERROR([lib$2.so is missing, or is no shared library])])
AC_MSG_RESULT([$op_soname])
AC_DEFINE_UNQUOTED([$1], ["$op_soname"], [The shared object name of lib$2.])
])
