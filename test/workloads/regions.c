// regions CONTROL ACK: brackets two of its four phases through the pipes of `wallprof record --control`.
#include "truth.h"
#include <fcntl.h>
#include <string.h>

static int control, ack;

static void tell(const char *word) {
  char answer[8];
  if (write(control, word, strlen(word)) < 0 || read(ack, answer, sizeof answer) < 0) abort();
}

FRAME void inside(void) { usleep(100000); }
FRAME void outside(void) { usleep(50000); }

int main(int argc, char **argv) {
  double total = 0;
  control = open(argv[1], O_WRONLY), ack = open(argv[2], O_RDONLY);
  for (int i = 0; i < 2; i++) {
    outside();
    tell("enable\n");
    TIMED(total, inside());
    tell("disable\n");
  }
  truth("inside", total);
}
