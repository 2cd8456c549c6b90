// many-threads THREADS: each wakes once a second.
#include "stages.h"

FRAME void *doze(void *number) {
  for (usleep((long)number * 7919 % 1000000);;) sleep(1);
}

int main(int argc, char **argv) {
  pthread_t thread;
  pthread_attr_t small;
  pthread_attr_init(&small), pthread_attr_setstacksize(&small, 65536);
  for (long i = 1; i < argument(argc, argv, 1, 1); i++) if (pthread_create(&thread, &small, doze, (void *)i)) abort();
  reach("ready"), sleep(3), reach("done");
}
