// Built with -shared -DFUNCTIONS=N, a library with ten unwind rows in each of N functions.
// Built without, a program that computes below that library's last function for a second.
#ifdef FUNCTIONS
#define TEXT(x) #x
#define NUMBER(x) TEXT(x)
__asm__(".text\n"
        ".rept " NUMBER(FUNCTIONS) "\n"
        ".cfi_startproc\n"
        ".rept 5\n push %rax\n .cfi_adjust_cfa_offset 8\n .endr\n"
        ".rept 4\n pop %rax\n .cfi_adjust_cfa_offset -8\n .endr\n"
        "ud2\n"
        ".cfi_endproc\n"
        ".endr\n");

void last_function(void (*callback)(void)) { callback(); __asm__(""); }
#else
#include "stages.h"
#include <dlfcn.h>

FRAME void compute(void) { reach("ready"), spin(1), reach("done"); }

int main(int argc, char **argv) {
  void *library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : 0;
  if (!library) abort();
  ((void (*)(void (*)(void)))dlsym(library, "last_function"))(compute);
  return 0;
}
#endif
