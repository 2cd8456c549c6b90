// Causes a known number of page faults, sleeps and system calls, each in a function of its own, on several threads.
// With an argument, it first waits for a line of input.
#include "truth.h"
#include <sys/mman.h>
#include <sys/resource.h>

#define THREADS 20
#define PAGES 100
#define NAPS 10

FRAME void touch_pages(void) {
  char *pages = mmap(NULL, PAGES * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(pages, PAGES * 4096, MADV_NOHUGEPAGE);
  for (int page = 0; page < PAGES; page++)
    ((volatile char *)pages)[page * 4096] = 1;
}

FRAME void take_naps(void) {
  for (int nap = 0; nap < NAPS; nap++)
    usleep(1000);
}

FRAME void ask_for_parent(void) {
  for (int call = 0; call < 15; call++)
    getppid();
}

FRAME void *cause_events(void *unused) {
  touch_pages();
  take_naps();
  ask_for_parent();
  return unused;
}

int main(int argc, char **argv) {
  if (argc > 1) {
    fputs("ready\n", stderr);
    getchar();
  }
  for (int i = 0; i < THREADS; i++) {
    pthread_t thread;
    pthread_create(&thread, NULL, cause_events, NULL);
    pthread_join(thread, NULL);
  }
  spin(0.05);
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  truth("switches", usage.ru_nvcsw + usage.ru_nivcsw);
  truth("cpu", usage.ru_utime.tv_sec + usage.ru_stime.tv_sec + (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6);
}
