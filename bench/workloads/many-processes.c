// many-processes PROCESSES: forked workers that each wake once a second.
#include "stages.h"
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

FRAME void doze(long number) {
  for (usleep(number * 7919 % 1000000);;) sleep(1);
}

int main(int argc, char **argv) {
  int workers = argument(argc, argv, 1, 1) - 1;
  pid_t pids[workers + 1];
  for (int i = 0; i < workers; i++) {
    if ((pids[i] = fork()) < 0) abort();
    if (!pids[i]) prctl(PR_SET_PDEATHSIG, SIGKILL), doze(i);
  }
  reach("ready"), sleep(3), reach("done");
  for (int i = 0; i < workers; i++) kill(pids[i], SIGKILL), waitpid(pids[i], 0, 0);
}
