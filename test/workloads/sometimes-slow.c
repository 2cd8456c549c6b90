// Serves requests, of which one sleeps and one spins. With an argument, it first waits for a line of input.
#include "truth.h"

// Ends in a jump into libc, so it has no return instruction of its own.
__attribute__((noipa)) void nap(int microseconds) { usleep(microseconds); }

FRAME void compute(double seconds) { spin(seconds); }

FRAME void handle(int request) {
  if (request == 10)
    nap(120000);
  compute(request == 20 ? 0.1 : 0.0002);
}

FRAME void serve(void) {
  double total = 0;
  for (int request = 0; request < 30; request++)
    TIMED(total, handle(request));
  truth("handle", total);
}

int main(int argc, char **argv) {
  if (argc > 1) {
    fputs("ready\n", stderr);
    getchar();
  }
  serve();
}
