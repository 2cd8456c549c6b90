// holders [SECONDS]: one slow holder and eight fast ones share a mutex. From its own log of every wait and hold, it
// works out how much of the waiting each kind of holder caused.
#include "truth.h"

enum { FAST = 8, MAX_HOLDS = 1 << 20 };
pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static struct { double asked, taken, released; int slow; } holds[MAX_HOLDS];
static int hold_count;
static double end;

static inline __attribute__((always_inline)) void hold(int slow) {
  double asked = now();
  pthread_mutex_lock(&ledger_lock);
  double taken = now();
  usleep(slow ? 4000 : 100);
  if (hold_count < MAX_HOLDS) holds[hold_count++] = (typeof(holds[0])){asked, taken, now(), slow};
  pthread_mutex_unlock(&ledger_lock);
}

FRAME void slow_update(void) { hold(1); }
FRAME void fast_update(void) { hold(0); }
FRAME void *work(void *slow) {
  while (now() < end) slow ? slow_update() : fast_update(), usleep(1500);
  return 0;
}

int main(int argc, char **argv) {
  pthread_t threads[FAST + 1];
  double caused[2] = {0, 0};
  end = now() + argument(argc, argv, 1, 3);
  for (long i = 0; i <= FAST; i++) pthread_create(&threads[i], 0, work, (void *)(long)(i == FAST));
  for (int i = 0; i <= FAST; i++) pthread_join(threads[i], 0);
  // The log is in the order of the holds, so those that a wait overlaps come just before its own.
  for (int waiter = 0; waiter < hold_count; waiter++)
    for (int holder = waiter - 1; holder >= 0 && holds[holder].released > holds[waiter].asked; holder--) {
      double from = holds[holder].taken > holds[waiter].asked ? holds[holder].taken : holds[waiter].asked;
      caused[holds[holder].slow] += holds[holder].released - from;
    }
  truth("slow_update", caused[1]), truth("fast_update", caused[0]);
}
