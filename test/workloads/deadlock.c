// deadlock [SECONDS]: two threads take two mutexes in opposite orders, and a third queues behind them.
#include "truth.h"

pthread_mutex_t accounts = PTHREAD_MUTEX_INITIALIZER, journal = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold_one;

FRAME void *transfer(void *_) {
  pthread_mutex_lock(&accounts), pthread_barrier_wait(&both_hold_one), pthread_mutex_lock(&journal);
  return 0;
}
FRAME void *audit(void *_) {
  pthread_mutex_lock(&journal), pthread_barrier_wait(&both_hold_one), pthread_mutex_lock(&accounts);
  return 0;
}
FRAME void *balance(void *_) { pthread_mutex_lock(&accounts); return 0; }
FRAME void keep_busy(double seconds) { spin(seconds); }

int main(int argc, char **argv) {
  pthread_t thread;
  pthread_barrier_init(&both_hold_one, 0, 3);
  pthread_create(&thread, 0, transfer, 0), pthread_setname_np(thread, "transfer");
  pthread_create(&thread, 0, audit, 0), pthread_setname_np(thread, "audit");
  pthread_barrier_wait(&both_hold_one);
  pthread_create(&thread, 0, balance, 0), pthread_setname_np(thread, "balance");
  usleep(50000);
  truth("ready", 1);
  keep_busy(argument(argc, argv, 1, 3));
}
