// Makes CALLS cheap system calls or, with a second argument, calls of an empty function.
#include "truth.h"

FRAME int empty(int value) { return value + 1; }

int main(int argc, char **argv) {
  long calls = argument(argc, argv, 1, 1e6);
  double start = now();
  for (long call = 0; call < calls; call++)
    argc > 2 ? empty(call) : getppid();
  truth("ns_per_call", (now() - start) * 1e9 / calls);
}
