// many-sites [SECONDS]: one thread takes short naps at more call sites than the budget has stacks for.
// On the same CPU, another waits for 10 ms in fetch and then for 10 ms in store.
#include "truth.h"
#include <alloca.h>

#define SITES 100

// A call site is told by its stack pointer, so each depth is another one.
FRAME void nap_at(int site) {
  volatile char *padding = alloca(16 + 32 * site);
  *padding = 0;
  usleep(100);
}

FRAME void *chatter(void *unused) {
  for (;;)
    for (int site = 0; site < SITES; site++)
      nap_at(site);
}

FRAME void fetch(void) { usleep(10000); }

FRAME void store(void) { usleep(10000); }

int main(int argc, char **argv) {
  pthread_t thread;
  double fetching = 0, storing = 0;
  pin(sched_getcpu());
  pthread_create(&thread, 0, chatter, 0);
  for (double end = now() + argument(argc, argv, 1, 3); now() < end;) {
    TIMED(fetching, fetch());
    TIMED(storing, store());
  }
  truth("fetch", fetching);
  truth("store", storing);
}
