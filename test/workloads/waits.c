// waits SECONDS DIRECTORY: one thread for each way to wait. Each is named after the function that it waits in.
#include "truth.h"
#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/wait.h>

static int listener, channel[2];
static struct sockaddr_in address = {.sin_family = AF_INET};
pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t reply_ready = PTHREAD_COND_INITIALIZER, work_ready = PTHREAD_COND_INITIALIZER;
sem_t tickets;

static void check(int ok) { if (!ok) perror("waits"), abort(); }

FRAME void send_answer(int fd) { check(write(fd, "a", 1) == 1); }
FRAME void read_from_disk(void) { usleep(5000); }
FRAME void *back_end(void *_) {
  int fd = accept(listener, 0, 0);
  for (char c; read(fd, &c, 1) == 1;) read_from_disk(), send_answer(fd);
  return 0;
}
FRAME void query(int fd) { char c; check(write(fd, "q", 1) == 1 && read(fd, &c, 1) == 1); }
FRAME void query_by_poll(int fd) {
  char c;
  check(write(fd, "q", 1) == 1 && poll(&(struct pollfd){fd, POLLIN}, 1, 5000) == 1 && read(fd, &c, 1) == 1);
}
FRAME void *client(void *_) {
  int fd = socket(AF_INET, SOCK_STREAM, 0);
  check(connect(fd, (void *)&address, sizeof address) == 0);
  for (;;) query(fd), query_by_poll(fd);
}
FRAME void *acceptor(void *_) { usleep(200000); accept(listener, 0, 0); return 0; }
FRAME void *pipe_reader(void *_) { for (char c; read(channel[0], &c, 1) == 1;) {} return 0; }
FRAME void *syncer(void *_) {
  int fd = open("wal", O_CREAT | O_WRONLY, 0600);
  for (;;) check(write(fd, "x", 1) == 1 && fsync(fd) == 0), usleep(20000);
}
FRAME void *faulter(void *_) {
  static char block[1 << 20];
  memset(block, 1, sizeof block);
  int fd = open("mapped", O_CREAT | O_RDWR, 0600);
  check(write(fd, block, sizeof block) == sizeof block && fdatasync(fd) == 0);
  for (;;) {
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    volatile char *map = mmap(0, sizeof block, PROT_READ, MAP_SHARED, fd, 0);
    (void)map[0];
    munmap((void *)map, sizeof block), usleep(20000);
  }
}
FRAME void await_reply(void) { pthread_cond_wait(&reply_ready, &mutex); }
FRAME void handle_request(void) { await_reply(); }
FRAME void *requester(void *_) { pthread_mutex_lock(&mutex); for (;;) handle_request(); }
FRAME void *pool_thread(void *_) { pthread_mutex_lock(&mutex); for (;;) pthread_cond_wait(&work_ready, &mutex); }
FRAME void acquire_ticket(void) { sem_wait(&tickets); }
FRAME void *ticket_taker(void *_) { acquire_ticket(); return 0; }
FRAME void *event_loop(void *_) { struct epoll_event event; epoll_wait(epoll_create1(0), &event, 1, -1); return 0; }
FRAME void *parent(void *child) { waitpid((long)child, 0, 0); return 0; }
FRAME void stop_self(void) { raise(SIGSTOP); }

#define START(function, argument) pthread_create(&thread, 0, function, argument), pthread_setname_np(thread, #function)

int main(int argc, char **argv) {
  pthread_t thread;
  socklen_t length = sizeof address;
  long child = fork();
  if (child == 0) return pthread_setname_np(pthread_self(), "stopped_child"), stop_self(), 0;
  // Its SIGCHLD would wake some other thread if it came while pthread_create has signals blocked.
  check(waitpid(child, 0, WUNTRACED) == child);
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  listener = socket(AF_INET, SOCK_STREAM, 0);
  check(!chdir(argv[2]) && !pipe(channel) && !sem_init(&tickets, 0, 0) && !bind(listener, (void *)&address, length));
  check(!listen(listener, 4) && !getsockname(listener, (void *)&address, &length));
  truth("port", ntohs(address.sin_port));
  START(back_end, 0), START(client, 0), START(acceptor, 0), START(pipe_reader, 0), START(syncer, 0), START(faulter, 0);
  START(requester, 0), START(ticket_taker, 0), START(event_loop, 0), START(parent, (void *)child);
  for (int i = 0; i < 200; i++) START(pool_thread, 0);
  usleep(argument(argc, argv, 1, 1) * 1e6);
  kill(child, SIGKILL);
}
