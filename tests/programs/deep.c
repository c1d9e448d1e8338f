// SPDX-License-Identifier: GPL-2.0-or-later
/* deep FRAMES MS: spins for MS milliseconds of CPU time, under FRAMES frames of about 1 KB. */
#include <stdlib.h>
#include <time.h>

/* This never returns, so reading its code does not tell where its return address is. */
__attribute__((noipa)) static void spin(long ms)
{
	while (clock() < ms * (CLOCKS_PER_SEC / 1000))
		for (volatile int i = 0; i < 1000000; i++)
			;
	exit(0);
}

__attribute__((noipa)) static void descend(int frames, long ms)
{
	volatile char room[1000];

	room[0] = 0;
	if (frames)
		descend(frames - 1, ms);
	else
		spin(ms);
	room[1] = room[0];
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	descend((int)strtol(argv[1], NULL, 10), strtol(argv[2], NULL, 10));
	return 0;
}
