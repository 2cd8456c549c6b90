// Calls work() through every kind of frame that is hard to unwind.
//   frames once            goes through each on the main thread and exits
//   frames MS [CASE...]    repeats each on a thread named after it, alternately running and sleeping
//   frames MS asleep       sleeps once and for good in those that suit a debugger
#define _GNU_SOURCE
#include <alloca.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))
// After a call, keeps it from becoming a jump.
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

static int once, asleep;
static volatile int scratch_bytes = 200;

FRAME static void frameless_leaf(void) {
  for (int i = 0; i < (once ? 2 : 200); i++) KEEP(i);
}

FRAME static void work(void) {
  struct timespec now, nap = {asleep * 1000, once ? 1 : 20000000};
  for (int i = 0; i < (once ? 1 : 4000); i++) {
    clock_gettime(CLOCK_MONOTONIC, &now);
    frameless_leaf();
  }
  nanosleep(&nap, NULL);
  KEEP(0);
}

FRAME static void plain(void) { work(); KEEP(0); }

FRAME static void on_signal(int number) { work(); KEEP(number); }
FRAME static void signalled(void) { raise(SIGUSR1); KEEP(0); }

FRAME static void other_stack(void) {
  static char memory[65536];
  sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = sizeof memory}, NULL);
  raise(SIGUSR2);
  KEEP(0);
}

FRAME static void with_alloca(void) {
  char *bytes = alloca(scratch_bytes);
  work();
  KEEP(bytes);
}

// Both at once make GCC keep the CFA in memory.
FRAME static void realigned(void) {
  char line[64] __attribute__((aligned(64)));
  char *bytes = alloca(scratch_bytes);
  with_alloca();
  KEEP(line);
  KEEP(bytes);
}

FRAME static void large_frame(void) {
  char bytes[70000];
  work();
  KEEP(bytes);
}

FRAME __attribute__((noreturn)) static void never_returns(void) {
  do work();
  while (!once);
  _exit(0);
}
// Its return address is the first byte past its end.
FRAME static void ends_in_call(void) { never_returns(); }

FRAME static void recurse(int depth) {
  if (depth > 1) recurse(depth - 1);
  else work();
  KEEP(0);
}
FRAME static void deep(void) { recurse(500); KEEP(0); }
FRAME static void too_deep(void) { recurse(700); KEEP(0); }

static void (*generated_code)(void (*)(void));
FRAME static void through_jit(void) { generated_code(plain); KEEP(0); }

FRAME static int brief_child(void *unused) {
  nanosleep(&(struct timespec){0, once ? 1 : 50000000}, unused);
  _exit(0);
}

FRAME static void in_vfork(void) {
  pid_t child = vfork();
  if (child == 0) brief_child(NULL);
  waitpid(child, NULL, 0);
  KEEP(0);
}

FRAME static void in_clone(void) {
  static char stack[65536];
  waitpid(clone(brief_child, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, NULL), NULL, 0);
  KEEP(0);
}

FRAME static void in_spawn(void) {
  pid_t child;
  if (posix_spawn(&child, "/bin/sleep", NULL, NULL, (char *[]){"sleep", once ? "0" : "0.05", NULL}, environ) == 0)
    waitpid(child, NULL, 0);
  KEEP(0);
}

static const struct frame_case {
  const char *name;
  void (*enter)(void);
  int steppable;
} CASES[] = {
    {"plain", plain, 1},         {"signalled", signalled, 1},     {"other_stack", other_stack, 0},
    {"realigned", realigned, 1}, {"large_frame", large_frame, 1}, {"deep", deep, 0},
    {"too_deep", too_deep, 0},   {"through_jit", through_jit, 1}, {"in_vfork", in_vfork, 1},
    {"in_clone", in_clone, 1},   {"in_spawn", in_spawn, 1},       {"ends_in_call", ends_in_call, 1},
};

FRAME static void *repeat(void *argument) {
  const struct frame_case *chosen = argument;
  prctl(PR_SET_NAME, chosen->name);
  for (;;) chosen->enter();
  return NULL;
}

static int is_chosen(const char *name, int count, char **names) {
  for (int i = 0; i < count; i++)
    if (strcmp(names[i], name) == 0) return 1;
  return count == 0;
}

int main(int argc, char **argv) {
  if (argc < 2) return 2;
  once = strcmp(argv[1], "once") == 0;
  asleep = argc == 3 && strcmp(argv[2], "asleep") == 0;
  char *sleepers[] = {"plain", "signalled", "other_stack", "realigned", "large_frame", "deep", "ends_in_call"};
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal}, NULL);
  sigaction(SIGUSR2, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
  // push rbp; mov rbp, rsp; call rdi; pop rbp; ret
  void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  generated_code = memcpy(page, "\x55\x48\x89\xe5\xff\xd7\x5d\xc3", 8);

  for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
    pthread_t thread;
    const char *name = CASES[i].name;
    if (asleep ? !is_chosen(name, 7, sleepers) : !is_chosen(name, argc - 2, argv + 2)) continue;
    if (!once) pthread_create(&thread, NULL, repeat, (void *)&CASES[i]);
    else if (CASES[i].steppable) CASES[i].enter();
  }
  fputs("ready\n", stderr);
  usleep(atoi(argv[1]) * 1000);
  _exit(0);
}
