// Leaves functions in every way but by returning, and reads its own stack. Return probes break each of these.
#include <cstdio>
#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <stdexcept>
#include <ucontext.h>
#include <unistd.h>

#define FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))

static int destroyed;
struct Guard {
  ~Guard() { destroyed++; }
};

namespace shop {
FRAME int check(int round) {
  if (round % 4 == 0)
    throw std::runtime_error("refused");
  return round;
}

FRAME int check(const char *name) { return *name; }

FRAME int order(int round) {
  Guard guard;
  return check(round) + check("x");
}

FRAME int attempt(int round) {
  try {
    return order(round);
  } catch (const std::exception &) {
    return -1;
  }
}

FRAME void wait_forever() {
  Guard guard;
  for (;;)
    pause();
}

FRAME int depth() {
  void *frames[32];
  return backtrace(frames, 32);
}

static ucontext_t scheduler, coroutines[2];

FRAME void yield(int id) { swapcontext(&coroutines[id], &scheduler); }

FRAME void step(int id) { yield(id); }
} // namespace shop

static void *cancelled(void *) {
  Guard guard;
  shop::wait_forever();
  return nullptr;
}

static void coroutine(int id) {
  for (;;)
    shop::step(id);
}

int main() {
  int refused = 0;
  for (int round = 0; round < 100; round++)
    refused += shop::attempt(round) < 0;

  pthread_t thread;
  pthread_create(&thread, nullptr, cancelled, nullptr);
  pthread_cancel(thread);
  pthread_join(thread, nullptr);

  static char stacks[2][1 << 16];
  for (int id = 0; id < 2; id++) {
    getcontext(&shop::coroutines[id]);
    shop::coroutines[id].uc_stack = {stacks[id], 0, sizeof stacks[id]};
    makecontext(&shop::coroutines[id], (void (*)())coroutine, 1, id);
  }
  for (int turn = 0; turn < 40; turn++)
    swapcontext(&shop::scheduler, &shop::coroutines[turn % 2]);
  printf("refused %d destroyed %d depth %d\n", refused, destroyed, shop::depth());
}
