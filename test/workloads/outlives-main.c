// A process whose main thread exits at once, while another thread sleeps on.
#include <pthread.h>
#include <unistd.h>

static void *linger(void *unused)
{
	sleep(60);
	return unused;
}

int main(void)
{
	pthread_t thread;
	pthread_create(&thread, NULL, linger, NULL);
	pthread_exit(NULL);
}
