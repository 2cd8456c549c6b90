// lock-kinds SECONDS DIRECTORY: for each kind of lock, hold_KIND keeps it for 10 ms at a time while want_KIND waits.
#undef _GNU_SOURCE
#include "truth.h"
#include <fcntl.h>
#include <mutex>
#include <shared_mutex>
#include <signal.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <thread>

pthread_mutex_t timed_lock, inheriting_lock, robust_lock, guarded_lock, *heap_lock, *shared_lock;
pthread_cond_t guarded_changed = PTHREAD_COND_INITIALIZER;
pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
struct Registry { long counts[5]; std::mutex mutex; } registry;
std::shared_mutex index_lock;
static FILE *journal;

static void hold() { usleep(10000); }
static void timed(pthread_mutex_t *mutex) { timespec end = {time(0) + 60}; pthread_mutex_timedlock(mutex, &end); }
static void range(int fd, short type) { struct flock lock = {type}; fcntl(fd, F_OFD_SETLKW, &lock); }
static int own_descriptor(const char *name) { static thread_local int fd = open(name, O_CREAT | O_RDWR, 0600); return fd; }

#define KIND(name, holder_takes, holder_drops, waiter_takes, waiter_drops) \
  extern "C" FRAME void hold_##name() { holder_takes; hold(); holder_drops; } \
  extern "C" FRAME void want_##name() { waiter_takes; waiter_drops; }
#define MUTEX(name, lock, take) KIND(name, take(lock), pthread_mutex_unlock(lock), take(lock), pthread_mutex_unlock(lock))

MUTEX(timed, &timed_lock, timed)
MUTEX(inheriting, &inheriting_lock, pthread_mutex_lock)
MUTEX(robust, &robust_lock, pthread_mutex_lock)
MUTEX(heap, heap_lock, pthread_mutex_lock)
MUTEX(shared, shared_lock, pthread_mutex_lock)
KIND(member, registry.mutex.lock(), registry.mutex.unlock(), registry.mutex.lock(), registry.mutex.unlock())
KIND(table, pthread_rwlock_wrlock(&table_lock), pthread_rwlock_unlock(&table_lock), pthread_rwlock_rdlock(&table_lock), pthread_rwlock_unlock(&table_lock))
KIND(index, index_lock.lock_shared(), index_lock.unlock_shared(), index_lock.lock(), index_lock.unlock())
KIND(stdio, flockfile(journal), funlockfile(journal), fputs("entry", journal), )
KIND(flock, flock(own_descriptor("flocked"), LOCK_EX), flock(own_descriptor(""), LOCK_UN), flock(own_descriptor("flocked"), LOCK_EX), flock(own_descriptor(""), LOCK_UN))
KIND(fcntl, range(own_descriptor("ranged"), F_WRLCK), range(own_descriptor(""), F_UNLCK), range(own_descriptor("ranged"), F_WRLCK), range(own_descriptor(""), F_UNLCK))
// The waiter is signalled at once, and then has to take the mutex back.
KIND(guarded, (pthread_mutex_lock(&guarded_lock), pthread_cond_signal(&guarded_changed)), pthread_mutex_unlock(&guarded_lock),
     (pthread_mutex_lock(&guarded_lock), pthread_cond_wait(&guarded_changed, &guarded_lock)), pthread_mutex_unlock(&guarded_lock))

static void repeat(void (*step)(), int rest_us) { std::thread([=] { for (;;) step(), usleep(rest_us); }).detach(); }
#define CONTEND(name) repeat(hold_##name, 5000), repeat(want_##name, 2000)

static pthread_mutex_t *make(void *mutex, int (*set)(pthread_mutexattr_t *, int), int value) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes), set(&attributes, value);
  pthread_mutex_init((pthread_mutex_t *)mutex, &attributes);
  return (pthread_mutex_t *)mutex;
}

int main(int argc, char **argv) {
  if (chdir(argv[2])) abort();
  journal = fopen("/dev/null", "w");
  make(&inheriting_lock, pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT);
  make(&robust_lock, pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
  heap_lock = make(malloc(sizeof *heap_lock), pthread_mutexattr_settype, PTHREAD_MUTEX_RECURSIVE);
  shared_lock = make(mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0), pthread_mutexattr_setpshared, 1);
  double end = now() + argument(argc, argv, 1, 1);
  if (fork() == 0) {
    while (now() < end) hold_shared(), usleep(5000);
    _exit(0);
  }
  repeat(want_shared, 2000);
  CONTEND(timed), CONTEND(inheriting), CONTEND(robust), CONTEND(heap), CONTEND(member), CONTEND(table), CONTEND(index);
  CONTEND(stdio), CONTEND(flock), CONTEND(fcntl), CONTEND(guarded);
  while (now() < end + 0.05) usleep(10000);
  _exit(0);
}
