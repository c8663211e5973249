// Gates on 64 threads at once and on 1,000 short-lived ones, with false sharing,
// racy reads, locks, atomics, thread-local data and blocked signals.
//
// RUN: %like_plain -pthread

#include <errno.h>
#include <mvx.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>

enum { THREADS = 64, ROUNDS = 100 };

typedef int (*source)(void);
static int one(void) { return 1; }
static int also_one(void) { return errno >= 0; }

/// Each thread has one byte and one pointer of these lines.
static struct {
  unsigned char counts[THREADS];
  source sources[THREADS];
  long racy;
} neighbours;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t all_inside;
static long locked;
static atomic_long counted;
static atomic_flag spin;
static long spun;
static _Atomic source swapped = one;
static _Thread_local long own = 5;

MVX_UNTRUSTED long work(int id, int meet) {
  errno = id;
  if (meet)
    pthread_barrier_wait(&all_inside);
  neighbours.counts[id] += neighbours.sources[id]();
  neighbours.sources[id] = own++ % 2 ? one : also_one;
  neighbours.racy += neighbours.counts[(id + 1) % THREADS];

  pthread_mutex_lock(&lock);
  ++locked;
  pthread_mutex_unlock(&lock);
  atomic_fetch_add(&counted, atomic_load(&swapped)());
  atomic_store(&swapped, id % 2 ? one : also_one);
  while (atomic_flag_test_and_set_explicit(&spin, memory_order_acquire))
    sched_yield();
  ++spun;
  atomic_flag_clear_explicit(&spin, memory_order_release);
  return errno == id ? own : -1;
}

static void *long_lived(void *id) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
  long last = 0;
  for (int round = 0; round < ROUNDS; ++round) {
    neighbours.sources[(intptr_t)id] = round % 3 ? one : also_one;
    atomic_exchange(&swapped, round % 2 ? one : also_one);
    last = work((int)(intptr_t)id, round == 0);
  }
  return (void *)last;
}

static void *short_lived(void *unused) { return (char *)unused + work(0, 0); }

/// Starts a thread from inside a gate, and waits on a volatile flag.
static void *set_flag(void *flag) {
  *(volatile int *)flag = 1;
  return NULL;
}

MVX_UNTRUSTED int wait_for_thread(void) {
  volatile int flag = 0;
  pthread_t thread;
  pthread_create(&thread, NULL, set_flag, (void *)&flag);
  while (!flag) {
  }
  return pthread_join(thread, NULL) + flag;
}

int main(void) {
  pthread_t threads[THREADS];
  long sum = 0;
  void *result = NULL;
  pthread_barrier_init(&all_inside, NULL, THREADS);
  for (intptr_t id = 0; id < THREADS; ++id)
    pthread_create(&threads[id], NULL, long_lived, (void *)id);
  for (int id = 0; id < THREADS; ++id) {
    pthread_join(threads[id], &result);
    sum += (long)result * 1000 + neighbours.counts[id];
  }
  for (int i = 0; i < 1000; ++i) {
    pthread_create(threads, NULL, short_lived, NULL);
    pthread_join(threads[0], &result);
    sum += (long)result;
  }
  printf("%ld %ld %ld %ld %d\n", sum, locked, counted, spun, wait_for_thread());
}
