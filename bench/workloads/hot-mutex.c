// hot-mutex [SECONDS] [THREADS] [DELAY_SECONDS]: threads do little but take one mutex, for a microsecond or two at a time.
#include "truth.h"
#include <sys/resource.h>

enum { MAX_THREADS = 64 };
pthread_mutex_t hot_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t ready;
static volatile int done;
static long updates;

FRAME void work(int steps) { for (volatile int i = 0; i < steps; i++) {} }
FRAME void update(void) { pthread_mutex_lock(&hot_lock); work(4000); updates++; pthread_mutex_unlock(&hot_lock); }
FRAME void *contend(void *_) {
  pthread_barrier_wait(&ready);
  while (!done) update(), work(2000);
  return 0;
}

int main(int argc, char **argv) {
  int count = argument(argc, argv, 2, 4);
  double elapsed = 0;
  pthread_t threads[MAX_THREADS];
  struct rusage usage;
  if (count < 1 || count > MAX_THREADS) abort();
  pthread_barrier_init(&ready, 0, count + 1);
  for (int i = 0; i < count; i++) pthread_create(&threads[i], 0, contend, 0);
  usleep(argument(argc, argv, 3, 0) * 1e6);
  pthread_barrier_wait(&ready);
  TIMED(elapsed, usleep(argument(argc, argv, 1, 1) * 1e6));
  done = 1;
  for (int i = 0; i < count; i++) pthread_join(threads[i], 0);
  getrusage(RUSAGE_SELF, &usage);
  truth("updates_per_second", updates / elapsed), truth("switches", usage.ru_nvcsw + usage.ru_nivcsw);
}
