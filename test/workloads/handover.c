// handover [ROUNDS]: one thread holds a mutex while six queue for it. Each of these lets go at once and then keeps the
// only CPU from the next, so that the lock is free for much of their wait.
#include "truth.h"

enum { WAITERS = 6 };
pthread_mutex_t baton_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t taken, passed;
static int rounds;

FRAME void keep(void) {
  pthread_mutex_lock(&baton_lock);
  pthread_barrier_wait(&taken);
  usleep(5000);
  pthread_mutex_unlock(&baton_lock);
}

FRAME void pass_on(void) {
  pthread_mutex_lock(&baton_lock);
  pthread_mutex_unlock(&baton_lock);
}

FRAME void *take_turns(void *unused) {
  for (int round = 0; round < rounds; round++) {
    pthread_barrier_wait(&taken);
    pass_on();
    spin(0.003);
    pthread_barrier_wait(&passed);
  }
  return 0;
}

int main(int argc, char **argv) {
  pthread_t threads[WAITERS];
  pin(sched_getcpu());
  // A batch thread that is woken does not preempt its waker.
  sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0});
  rounds = argument(argc, argv, 1, 50);
  pthread_barrier_init(&taken, 0, WAITERS + 1), pthread_barrier_init(&passed, 0, WAITERS + 1);
  for (int i = 0; i < WAITERS; i++) pthread_create(&threads[i], 0, take_turns, 0);
  for (int round = 0; round < rounds; round++) keep(), pthread_barrier_wait(&passed);
  for (int i = 0; i < WAITERS; i++) pthread_join(threads[i], 0);
}
