// What both peers share. Each runs a kernel `k(in, out, n)` once, and once more for each line of its standard input, and
// prints the seconds of each launch.
//
// Usage: PEER CODE INPUT OUTPUT ITEMS GROUP

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static int status;

static void check(const char *what) {
  if (status == 0) return;
  fprintf(stderr, "%s failed with %d\n", what, status);
  exit(1);
}

static char *slurp(const char *path, size_t *size) {
  FILE *file = fopen(path, "rb");
  status = !file || fseek(file, 0, SEEK_END), check(path);
  char *bytes = malloc(*size = ftell(file));
  rewind(file);
  status = fread(bytes, 1, *size, file) != *size, check(path);
  return bytes;
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

// Prints the time of a launch, and says whether another is wanted.
static int report(double start) {
  printf("%.9f\n", now() - start);
  fflush(stdout);
  return getchar() != EOF;
}

static void save(const char *path, const void *bytes, size_t size) {
  FILE *file = fopen(path, "wb");
  status = !file || fwrite(bytes, 1, size, file) != size || fclose(file), check(path);
}
