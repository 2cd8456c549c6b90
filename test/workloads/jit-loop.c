// jit-loop [MAP_TARGET]: spins in generated code, which it names in /tmp/perf-PID.map as a JIT compiler does.
// With an argument it makes that map a symbolic link to MAP_TARGET, and writes nothing.
#include "truth.h"
#include <string.h>
#include <sys/mman.h>

// Fixed, so that a test can write a map for this program before it starts.
#define CODE_ADDRESS ((void *)0x10000000)

// push %rbp; mov %rsp, %rbp; 1: jmp 1b
static const unsigned char endless_loop[] = {0x55, 0x48, 0x89, 0xe5, 0xeb, 0xfe};

FRAME void enter_generated_code(void *code) { ((void (*)(void))code)(); }

int main(int argc, char **argv) {
  char path[64];
  void *code = mmap(CODE_ADDRESS, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
  memcpy(code, endless_loop, sizeof endless_loop);
  snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
  if (argc > 1) {
    if (symlink(argv[1], path)) abort();
  } else {
    FILE *map = fopen(path, "w");
    fprintf(map, "%lx %zx generated_loop\n", (unsigned long)code, sizeof endless_loop);
    fclose(map);
  }
  alarm(30);
  enter_generated_code(code);
}
