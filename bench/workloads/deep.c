// deep [SECONDS] [FRAMES] [DELAY_SECONDS]: computes below a chain of different functions, FRAMES deep from _start on.
#include "truth.h"

enum { FRAMES_BESIDE_CHAIN = 4 }; // _start, two in libc, main
static volatile int done;

// Frames of different sizes, so that no two share an unwind rule.
#define LINK(n, next) FRAME void link##n(void) { volatile char room[16 * n]; room[0] = 0; next(); }
FRAME void link1(void) { while (!done) {} }
LINK(2, link1) LINK(3, link2) LINK(4, link3) LINK(5, link4) LINK(6, link5) LINK(7, link6) LINK(8, link7)
LINK(9, link8) LINK(10, link9) LINK(11, link10) LINK(12, link11) LINK(13, link12) LINK(14, link13) LINK(15, link14)
LINK(16, link15) LINK(17, link16) LINK(18, link17) LINK(19, link18) LINK(20, link19) LINK(21, link20)

static void *finish_after(void *seconds) { usleep(*(double *)seconds * 1e6); done = 1; return 0; }

int main(int argc, char **argv) {
  double seconds = argument(argc, argv, 1, 1);
  int links = argument(argc, argv, 2, 25) - FRAMES_BESIDE_CHAIN;
  pthread_t timer;
  if (links != 1 && links != 21) abort();
  usleep(argument(argc, argv, 3, 0) * 1e6);
  pthread_create(&timer, 0, finish_after, &seconds);
  links == 1 ? link1() : link21();
  return 0;
}
