// Ways to end a process or start another, from inside a gate, keep their status.
//
// RUN: %like_plain

#include <mvx.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

static int status_of(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

MVX_UNTRUSTED void end(int way) {
  if (way == 0)
    _exit(3);
  if (way == 1)
    exit(4);
  if (way == 2)
    abort();
  execl("/bin/sh", "sh", "-c", "exit 5", NULL);
}

MVX_UNTRUSTED void start_others(void) {
  char *arguments[] = {"sh", "-c", "exit 6", NULL};
  pid_t child = 0;
  posix_spawn(&child, "/bin/sh", NULL, NULL, arguments, environ);
  printf("%d %d\n", status_of(child), WEXITSTATUS(system("exit 7")));

  char line[16] = "";
  FILE *output = popen("echo piped; exit 8", "r");
  printf("%s", fgets(line, sizeof(line), output));
  printf("%d\n", WEXITSTATUS(pclose(output)));

  child = vfork();
  if (child == 0)
    _exit(9);
  printf("%d\n", status_of(child));
}

int main(void) {
  start_others();
  for (int way = 0; way < 4; ++way) {
    fflush(stdout);
    pid_t child = fork();
    if (child == 0)
      end(way);
    printf("%d\n", status_of(child));
  }
}
