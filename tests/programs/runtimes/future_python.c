// SPDX-License-Identifier: GPL-2.0-or-later
/* Exports what marks a file as CPython, with a version that does not exist. */
#include <time.h>

const unsigned long Py_Version = 0x036300f0;

__attribute__((noipa)) int PyEval_EvalFrameEx(void)
{
	while (clock() < CLOCKS_PER_SEC / 5)
		for (volatile int i = 0; i < 100000; i++)
			;
	return 0;
}

int main(void)
{
	return PyEval_EvalFrameEx() != 0;
}
