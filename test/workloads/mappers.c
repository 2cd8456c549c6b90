// mappers [SECONDS]: threads that map and unmap memory, and so fight over the kernel's lock on their address space.
#include "truth.h"
#include <sys/mman.h>

enum { THREADS = 4, BYTES = 1 << 20 };
static double end;

FRAME void remap(void) { munmap(mmap(0, BYTES, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0), BYTES); }
FRAME void *mapper(void *_) { while (now() < end) remap(); return 0; }

int main(int argc, char **argv) {
  pthread_t threads[THREADS];
  end = now() + argument(argc, argv, 1, 3);
  for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], 0, mapper, 0);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], 0);
}
