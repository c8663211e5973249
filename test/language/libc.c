// Call-outs of each class, with errno and with their output.
//
// RUN: %like_plain
// RUN: %like_plain -D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64 -Wno-#warnings

#include <ctype.h>
#include <errno.h>
#include <mvx.h>
#include <pthread.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static void descriptors(int file) {
  char bytes[32] = "untouched";
  errno = 0;
  long count = read(-1, bytes, sizeof(bytes));
  printf("%ld %d %s\n", count, errno == EBADF, bytes);
  errno = EPERM;
  count = write(file, "one\0two\nthree\n", 14);
  count += pread(file, bytes + 1, 30, 8);
  struct stat status;
  count += fstat(file, &status) + status.st_size + lseek(file, 0, SEEK_SET);
  printf("%ld %d %s %d\n", count, errno == EPERM, bytes,
         stat("/none", &status));
}

static void streams(FILE *stream) {
  char line[32];
  memset(line, 'x', sizeof(line));
  printf("%d ", fgets(line, sizeof(line), stream) == line);
  printf("%s %s %c ", line, line + 4, line[9]);
  printf("%c ", getc_unlocked(stream));
  printf("%zu ", fread(line, 2, 9, stream));
  printf("%.5s ", line); // The last byte is half an item.
  printf("%d\n", fgets(line, sizeof(line), stream) == NULL);
}

static void text(const char *given) {
  char buffer[16];
  int count = snprintf(buffer, 8, "%s %*d %.2s", given, 3, 4, given);
  printf("%d %s %d\n", count, buffer, snprintf(NULL, 0, "%Lg%s", 1.5L, given));
  errno = ENOENT;
  snprintf(buffer, sizeof(buffer), "%m");
  puts(buffer);
  sprintf(buffer, "%2$s%1$d", 1, given);
  char *end = NULL;
  double number = strtod("1.5e3x", &end);
  printf("%s %g %s %c%d\n", buffer, number, end, toupper(*given),
         !!isalpha(*end));
  errno = 0;
  long large = strtol("99999999999999999999", &end, 10);
  printf("%ld %d\n", large, errno == ERANGE);
}

static void surroundings(void) {
  unsigned long random[2] = {0};
  struct timespec now = {0};
  time_t then = 0;
  long count = getrandom(random, sizeof(random), 0);
  count += clock_gettime(CLOCK_REALTIME, &now) + (time(&then) > 0);
  printf("%ld %d %d %d %s\n", count, random[0] != random[1],
         labs(now.tv_sec - then) < 100, getpid() != getppid(),
         getpwnam("root")->pw_dir);
}

static void handler(int signal) { printf("handler %d\n", signal); }
static void *thread(void *unused) { return unused ? NULL : handler; }

/// The C library hands back pointers that the program gave it.
static void callbacks(void) {
  struct sigaction old;
  signal(SIGUSR1, handler);
  sigaction(SIGUSR1, NULL, &old);
  old.sa_handler(1);
  pthread_t started;
  void *result = NULL;
  pthread_create(&started, NULL, thread, NULL);
  pthread_join(started, &result);
  ((void (*)(int))result)(2);
}

static void mapped_file(int file) {
  char *bytes = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  char seen[4] = {bytes[0]};
  seen[1] = pwrite(file, "b", 1, 0) == 1 ? bytes[0] : 0;
  bytes[1] = 'c';
  printf("%zd %s\n", pread(file, seen + 2, 1, 1), seen);
}

MVX_UNTRUSTED void run(FILE *stream, const char *given) {
  descriptors(fileno(stream));
  streams(stream);
  text(given);
  surroundings();
  mapped_file(fileno(stream));
  callbacks();
  errno = EXDEV;
}

int main(void) {
  run(tmpfile(), "given");
  printf("%d\n", errno == EXDEV);
}
