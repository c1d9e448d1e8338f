/* crowd THREADS: each thread works for half a millisecond, and then waits until all have done so. */
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

static pthread_barrier_t gate;

static void *member(void *unused)
{
	struct timespec used = { 0 };

	while (!used.tv_sec && used.tv_nsec < 500000)
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	pthread_barrier_wait(&gate);
	return unused;
}

int main(int argc, char **argv)
{
	unsigned int n = argc == 2 ? (unsigned int)atoi(argv[1]) : 0;
	pthread_attr_t attr;
	pthread_t thread;

	pthread_barrier_init(&gate, NULL, n + 1);
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 64 << 10);
	for (unsigned int i = 0; i < n; i++)
		if (pthread_create(&thread, &attr, member, NULL))
			return 1;
	pthread_barrier_wait(&gate);
	return 0;
}
