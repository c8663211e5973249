// Two processes take turns at shared memory from inside gates, by an atomic flag
// and by a pipe.
//
// RUN: %like_plain
// RUN: %like_plain -DSYSTEM_V

#include <mvx.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <unistd.h>

struct board {
  long value;
  atomic_int turn;
};

MVX_UNTRUSTED void play(struct board *board, int me, int in, int out) {
  for (int round = 0; round < 200; ++round) {
    while (atomic_load_explicit(&board->turn, memory_order_acquire) != me)
      sched_yield();
    board->value = board->value * 3 % 1000003 + me + 1;
    atomic_store_explicit(&board->turn, !me, memory_order_release);
  }
  char token = 0;
  if (me == 1 && write(out, &token, 1) != 1)
    abort();
  for (int round = 0; round < 200; ++round) {
    if (read(in, &token, 1) != 1)
      abort();
    board->value = board->value * 5 % 1000003 + me + 1;
    if (write(out, &token, 1) != 1)
      abort();
  }
}

int main(void) {
#ifdef SYSTEM_V
  int segment = shmget(IPC_PRIVATE, sizeof(struct board), 0600);
  struct board *board = shmat(segment, NULL, 0);
  shmctl(segment, IPC_RMID, NULL);
#else
  struct board *board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE,
                             MAP_SHARED | MAP_ANONYMOUS, -1, 0);
#endif
  int down[2];
  int up[2];
  if (pipe(down) != 0 || pipe(up) != 0)
    return 1;
  if (fork() == 0) {
    play(board, 1, down[0], up[1]);
    return 0;
  }
  play(board, 0, up[0], down[1]);
  int status = 0;
  wait(&status);
  printf("%ld %d\n", board->value, status);
}
