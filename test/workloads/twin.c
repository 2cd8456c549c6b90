// Built twice, with -DTWIN=left and -DTWIN=right: the same instructions at the same offsets, but other names and frame
// sizes. Unwinding one with the other's table, or naming it with the other's symbols, cannot come out right.
//   twin MS [PROGRAM ARG...]   works for MS, then becomes PROGRAM
//   twin MS --load A.so B.so   loads each library in turn and works in it
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define JOIN(a, b) a##b
#define NAMED(twin, suffix) JOIN(twin, suffix)
#define FRAME __attribute__((noipa))
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

enum { left_bytes = 400, right_bytes = 4000, TURN_MS = 40 };

static long now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

FRAME static void NAMED(TWIN, _inner)(void) {
  char bytes[NAMED(TWIN, _bytes)];
  for (int i = 0; i < 1000000; i++) KEEP(bytes);
  usleep(1000);
  KEEP(0);
}

FRAME static void NAMED(TWIN, _outer)(long duration_ms) {
  for (long end = now_ms() + duration_ms; now_ms() < end;) NAMED(TWIN, _inner)();
}

void (*const enter)(long) = NAMED(TWIN, _outer);

FRAME static void *visit(const char *path) {
  void *library = dlopen(path, RTLD_NOW);
  void (**entry)(long) = dlsym(library, "enter");
  (*entry)(TURN_MS);
  dlclose(library);
  return entry;
}

FRAME static void *visit_left(const char *path) { void *address = visit(path); KEEP(0); return address; }
FRAME static void *visit_right(const char *path) { void *address = visit(path); KEEP(1); return address; }

int main(int argc, char **argv) {
  fprintf(stderr, "ready %d\n", getpid());
  if (argc == 5 && strcmp(argv[2], "--load") == 0) {
    int same_address = 0;
    for (long end = now_ms() + atol(argv[1]); now_ms() < end;) same_address += visit_left(argv[3]) == visit_right(argv[4]);
    fprintf(stderr, "truth same_address %d\n", same_address);
    return 0;
  }
  NAMED(TWIN, _outer)(atol(argv[1]));
  return argc > 2 ? execv(argv[2], argv + 2) : 0;
}
