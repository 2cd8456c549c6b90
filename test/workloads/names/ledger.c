// Functions and globals of every kind that needs a name: local, inlined, without a size, and locks inside structures.
#include <pthread.h>
#include <stdio.h>
#include <string.h>

struct shard {
  long entries[3];
  pthread_rwlock_t lock;
};

pthread_mutex_t cache_lock;
struct {
  long counters[5];
  pthread_mutex_t mutex;
} registry = {{1}, PTHREAD_MUTEX_INITIALIZER};
char padding[20000];
struct shard shards[8];
struct {
  pthread_mutex_t cells[3][4];
} grid;

static volatile long balance;

static inline __attribute__((always_inline)) void add_cent(long amount) { balance += amount; }

static inline __attribute__((always_inline)) void add_interest(long amount) {
  for (long day = 0; day < amount; day++)
    add_cent(day);
}

__attribute__((noinline)) void exported_neighbour(void) { balance = 7; }

static __attribute__((noinline)) void settle(long amount) {
  static pthread_mutex_t guard;
  pthread_mutex_lock(&guard);
  add_interest(amount);
  pthread_mutex_unlock(&guard);
}

__asm__(".text\n.globl handwritten\nhandwritten: mov %rdi, %rax; ret\n");

int main(int argc, char **argv) {
  settle(strlen(argv[0]) + argc);
  printf("%p %p %p %p %p\n", &cache_lock, &registry.mutex, &shards[3].lock, &grid.cells[2][1], &shards[1].entries[2]);
  fflush(stdout);
  return getchar();
}
