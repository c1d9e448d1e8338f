dnl SPDX-License-Identifier: GPL-2.0-or-later
dnl --with-linux[=DIR]: sets LINUX_DIR and LINUX_RELEASE, and the condition BUILD_DRIVER.
AC_DEFUN([OP_WITH_LINUX], [
AC_ARG_WITH([linux],
	    [AS_HELP_STRING([--with-linux@<:@=DIR@:>@],
			    [build oprofile.ko against the kernel headers in DIR (those of the running kernel)])],
	    [], [with_linux=no])
AS_IF([test "$with_linux" = yes], [with_linux=/lib/modules/$(uname -r)/build])
AS_IF([test "$with_linux" != no], [
	AC_MSG_CHECKING([for kernel headers in $with_linux])
	LINUX_DIR=$(cd "$with_linux" 2>/dev/null && pwd)
	LINUX_RELEASE=$(sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' \
		"$with_linux/include/generated/utsrelease.h" 2>/dev/null)
	AC_MSG_RESULT([${LINUX_RELEASE:-none}])
	AS_IF([test -z "$LINUX_RELEASE"],
	      [AC_MSG_ERROR([$with_linux is not a prepared kernel tree; install the kernel's linux-headers package, or leave out --with-linux])])
])
AC_SUBST([LINUX_DIR])
AC_SUBST([LINUX_RELEASE])
AM_CONDITIONAL([BUILD_DRIVER], [test "$with_linux" != no])
])
