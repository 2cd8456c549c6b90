// Makes library calls and system calls, some of which fail, and the same ones on every run.
// Usage: library-user [MICROSECONDS], where that is how long a child waits before its calls
#include "truth.h"
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

static void on_signal(int number) {}

__attribute__((noipa)) size_t measure(const char *text) { return strlen(text); }

FRAME void in_child(void) { getppid(); }

int main(int argc, char **argv) {
  signal(SIGUSR1, on_signal);
  for (int round = 0; round < 50; round++) {
    void *volatile block = malloc(100 + measure(argv[0]));
    free(block);
    close(open(round % 5 ? "/dev/null" : "/no/such/file", O_RDONLY));
  }
  open("/dev/null/x", O_RDONLY);
  raise(SIGUSR1);

  int (*exponent)(double) = dlsym(dlopen("libm.so.6", RTLD_NOW), "ilogb");
  for (int round = 1; round <= 7; round++)
    exponent(round);

  if (argc > 1 && fork() == 0) {
    usleep(atoi(argv[1]));
    for (int round = 0; round < 20; round++)
      in_child();
    _exit(0);
  }
  wait(NULL);
  return 3;
}
