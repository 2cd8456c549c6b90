// dozer [SECONDS]: a mostly idle daemon, which wakes once a second for a tenth of a millisecond.
#include "truth.h"
#include <poll.h>

FRAME void await_work(void) { poll(0, 0, 1000); }
FRAME void do_chores(void) { spin(0.0001); }

int main(int argc, char **argv) {
  for (double end = now() + argument(argc, argv, 1, 3); now() < end;) await_work(), do_chores();
}
