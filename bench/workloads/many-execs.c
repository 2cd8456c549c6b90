// many-execs RATE: for three seconds, runs /bin/true that many times a second, or as often as the machine allows.
#include "stages.h"
#include <spawn.h>
#include <sys/wait.h>

int main(int argc, char **argv) {
  reach("ready");
  double rate = argument(argc, argv, 1, 100), start = now();
  long started = 0, ended = 0;
  char *command[] = {"/bin/true", 0};
  for (pid_t child; now() - start < 3;) {
    while (waitpid(-1, 0, started - ended >= 8 ? 0 : WNOHANG) > 0) ended++;
    if (started > rate * (now() - start)) usleep(500);
    else if (posix_spawn(&child, command[0], 0, 0, command, environ)) abort();
    else started++;
  }
  while (wait(0) > 0) {}
  truth("execs", started), reach("done");
}
