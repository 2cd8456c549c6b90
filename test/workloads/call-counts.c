// Makes a known number of calls, in the ways that upset a counter: from threads, recursively, by jumps, through
// pointers, and with longjmp. Usage: call-counts [ROUNDS]
#include "truth.h"
#include <setjmp.h>

#define THREADS 3
#define JUMPING __attribute__((noipa))

static volatile long sink;
static __thread jmp_buf escape;
static int rounds;

FRAME void work_leaf(void) { sink++; }

FRAME void work_twice(void) {
  work_leaf();
  work_leaf();
}

FRAME long work_fibonacci(int n) { return n < 2 ? n : work_fibonacci(n - 1) + work_fibonacci(n - 2); }

// Deeper than the kernel's limit for return probes, and than wallprof's list of open calls.
FRAME void work_deep(int depth) {
  if (depth)
    work_deep(depth - 1);
  sink++;
}

FRAME void work_escape(int depth) {
  if (depth)
    work_escape(depth - 1);
  else if (rounds)
    longjmp(escape, 1);
  sink++;
}

FRAME void work_catch(void) {
  if (!setjmp(escape))
    work_escape(2);
}

// The loop's head is the function's first instruction.
JUMPING void work_loop(volatile int *left) {
  while (--*left) {}
}

JUMPING void work_jump(void) { work_twice(); }

FRAME void *run_rounds(void *unused) {
  void (*volatile pointer)(void) = work_twice;
  for (int round = 0; round < rounds; round++) {
    work_twice();
    pointer();
    work_jump();
    work_catch();
    work_loop(&(int){5});
  }
  return unused;
}

int main(int argc, char **argv) {
  rounds = argument(argc, argv, 1, 100);
  // gprof's own counters are not safe with threads that run at once.
  int one_by_one = argc > 2;
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++) {
    pthread_create(&threads[i], NULL, run_rounds, NULL);
    if (one_by_one)
      pthread_join(threads[i], NULL);
  }
  for (int i = 0; i < THREADS && !one_by_one; i++)
    pthread_join(threads[i], NULL);
  work_deep(299);
  printf("fibonacci %ld\n", work_fibonacci(12));
}
