// Keeps a workload in step with a benchmark, which reads its output and answers on its standard input.
#pragma once
#include "truth.h"

// Prints the stage reached, and returns when the benchmark has sent a character or is gone.
static inline void reach(const char *stage) { puts(stage), fflush(stdout), getchar(); }
