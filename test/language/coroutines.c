// Coroutines that switch in the middle of gates, and that a gate creates.
//
// RUN: %like_plain

#include <mvx.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

enum { COUNT = 8, STACK_SIZE = 1 << 16 };

static ucontext_t scheduler;
static ucontext_t tasks[COUNT];
static int shared;
static int finished;

MVX_UNTRUSTED int work(int id) {
  int mine[4] = {id};
  for (int i = 1; i < 4; ++i) {
    shared = shared * 3 % 1000 + id;
    swapcontext(&tasks[id], &scheduler);
    mine[i] = mine[i - 1] + shared;
  }
  return mine[3];
}

static void task(int id) {
  printf("task %d: %d\n", id, work(id));
  ++finished;
}

static void run_tasks(void) {
  finished = 0;
  for (int id = 0; id < COUNT; ++id) {
    getcontext(&tasks[id]);
    tasks[id].uc_stack.ss_sp = malloc(STACK_SIZE);
    tasks[id].uc_stack.ss_size = STACK_SIZE;
    tasks[id].uc_link = &scheduler;
    makecontext(&tasks[id], (void (*)(void))task, 1, id);
  }
  for (int turn = 0; finished < COUNT; ++turn)
    swapcontext(&scheduler, &tasks[turn * 3 % COUNT]);
}

MVX_UNTRUSTED int run_inside(void) {
  run_tasks();
  ucontext_t again;
  volatile int rounds = 0;
  getcontext(&again);
  if (++rounds < 5)
    setcontext(&again);
  return rounds;
}

int main(void) {
  run_tasks();
  printf("%d rounds\n", run_inside());
}
