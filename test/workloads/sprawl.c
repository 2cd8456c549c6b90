// sprawl [SECONDS]: sleeps at the end of thousands of different call paths, and starts a short thread now and then.
#include "truth.h"

FRAME void left(unsigned path, int depth);
FRAME void right(unsigned path, int depth);
#define STEP depth == 0 ? (void)usleep(50) : path & 1 ? left(path >> 1, depth - 1) : right(path >> 1, depth - 1)
FRAME void left(unsigned path, int depth) { STEP; }
FRAME void right(unsigned path, int depth) { STEP; }
FRAME void *errand(void *_) { return 0; }

int main(int argc, char **argv) {
  pthread_t thread;
  double end = now() + argument(argc, argv, 1, 3);
  for (unsigned path = 0; now() < end; path++) {
    left(path, 14);
    if (path % 8 == 0) pthread_create(&thread, 0, errand, 0), pthread_join(thread, 0);
  }
}
