// many-stacks STACKS: sleeps once at the end of that many different call paths, 100,000 at most.
#include "stages.h"
#include <sys/prctl.h>

static void (*const steps[10])(int, long);

FRAME void nap(void) { usleep(40); }

// Each decimal digit of the path picks the next function.
#define STEP(n) FRAME void step##n(int left, long path) { left ? steps[path % 10](left - 1, path / 10) : nap(); }
STEP(0) STEP(1) STEP(2) STEP(3) STEP(4) STEP(5) STEP(6) STEP(7) STEP(8) STEP(9)
static void (*const steps[10])(int, long) = {step0, step1, step2, step3, step4, step5, step6, step7, step8, step9};

int main(int argc, char **argv) {
  prctl(PR_SET_TIMERSLACK, 1);
  reach("ready");
  for (long path = 0; path < argument(argc, argv, 1, 1000); path++) step0(5, path);
  reach("done");
}
