// allocators [SECONDS]: threads that share one malloc arena.
#include "truth.h"
#include <malloc.h>

enum { THREADS = 4 };
static double end;

FRAME void churn(void) { void *volatile block = malloc(5000); free(block); }
FRAME void *allocator(void *_) { while (now() < end) churn(); return 0; }

int main(int argc, char **argv) {
  pthread_t threads[THREADS];
  mallopt(M_ARENA_MAX, 1);
  end = now() + argument(argc, argv, 1, 3);
  for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], 0, allocator, 0);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], 0);
}
