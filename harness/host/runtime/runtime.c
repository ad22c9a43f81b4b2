// The program around a kernel that was compiled for the host.
//
// With no argument it prints the size of each kernel parameter. With `SCRIPT RESULTS` it runs launches; run.rs
// describes both files. Work-groups run one after another on one thread, and so do a group's work-items, each up to its
// next barrier. That makes every access atomic.

#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

enum { TRAPPED = 10, CANNOT_RUN = 11 };
enum { PAGE = 1 << 16, MOST_ITEMS = 1024, STACK_BYTES = 4 << 20, SHARED_BYTES = 1 << 20 };

// What the adapted module defines.
extern void (*const wavecheck_kernels[])(void **arguments);
extern const uint64_t wavecheck_sizes[], wavecheck_size_count;
extern char wavecheck_shared[SHARED_BYTES];
extern const char wavecheck_has_barrier;

static struct {
  uint64_t kernel, seconds, dimensions, grid[3], block[3], offset[3], shared_bytes, argument_count;
} launch;
static void **arguments;
static uint64_t group[3], item;

static _Noreturn void give_up(const char *why) {
  fputs(why, stderr);
  _exit(CANNOT_RUN);
}

void wavecheck_trap(void) { _exit(TRAPPED); }

void wavecheck_missing(const char *name) {
  fprintf(stderr, "the kernel calls `%s`, which the host target lacks", name);
  _exit(CANNOT_RUN);
}

void wavecheck_subgroup_barrier(void) { wavecheck_missing("a subgroup barrier"); }

// The order of `Query` in builtins/geometry.rs.
enum { LOCAL_ID, GROUP_ID, GLOBAL_ID, OFFSET, LOCAL_SIZE, GROUPS, GLOBAL_SIZE, DIMENSIONS, LOCAL_INDEX, GLOBAL_INDEX };

uint64_t wavecheck_query(uint32_t what, uint32_t axis) {
  const uint64_t *block = launch.block;
  uint64_t local[3] = {item % block[0], item / block[0] % block[1], item / block[0] / block[1]}, index = 0;
  if (axis > 2) return what >= LOCAL_SIZE;
  switch (what) {
  case LOCAL_ID: return local[axis];
  case GROUP_ID: return group[axis];
  case GLOBAL_ID: return launch.offset[axis] + group[axis] * block[axis] + local[axis];
  case OFFSET: return launch.offset[axis];
  case LOCAL_SIZE: return block[axis];
  case GROUPS: return launch.grid[axis];
  case GLOBAL_SIZE: return launch.grid[axis] * block[axis];
  case DIMENSIONS: return launch.dimensions;
  case LOCAL_INDEX: return item;
  }
  for (int i = 2; i >= 0; i--) index = (index * launch.grid[i] + group[i]) * block[i] + local[i];
  return index;
}

// HSA's dispatch packet and the hidden arguments of code object version 5, as far as a launch decides them.
_Alignas(64) struct {
  uint16_t header, dimensions, block[3], reserved;
  uint32_t items[3], rest[10];
} wavecheck_packet;
_Alignas(64) struct {
  uint32_t grid[3];
  uint16_t block[3], remainder[3];
  uint64_t reserved[2], offset[3];
  uint16_t dimensions, unused[27];
  uint32_t shared_bytes, rest[33];
} wavecheck_hidden;

static void describe_launch(void) {
  for (int i = 0; i < 3; i++) {
    wavecheck_packet.block[i] = wavecheck_hidden.block[i] = launch.block[i];
    wavecheck_packet.items[i] = launch.grid[i] * launch.block[i];
    wavecheck_hidden.grid[i] = launch.grid[i];
    wavecheck_hidden.offset[i] = launch.offset[i];
  }
  wavecheck_packet.dimensions = wavecheck_hidden.dimensions = launch.dimensions;
  wavecheck_hidden.shared_bytes = launch.shared_bytes;
}

static void *map(uint64_t address, uint64_t bytes) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address ? MAP_FIXED_NOREPLACE : 0);
  void *memory = mmap((void *)address, bytes ? bytes : 1, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (memory == MAP_FAILED) give_up("the host cannot map the kernel's memory");
  return memory;
}

static ucontext_t scheduler;
static struct {
  ucontext_t context;
  char *stack;
  int is_running;
} items[MOST_ITEMS];

void wavecheck_barrier(void) { swapcontext(&items[item].context, &scheduler); }

static void run_item(void) {
  wavecheck_kernels[launch.kernel](arguments);
  items[item].is_running = 0;
}

static void start_item(void) {
  if (!items[item].stack) {
    items[item].stack = map(0, STACK_BYTES);
    mprotect(items[item].stack, PAGE, PROT_NONE);
  }
  ucontext_t *context = &items[item].context;
  getcontext(context);
  context->uc_stack = (stack_t){.ss_sp = items[item].stack, .ss_size = STACK_BYTES};
  context->uc_link = &scheduler;
  makecontext(context, run_item, 0);
  items[item].is_running = 1;
}

// A work-item that has returned holds no barrier up.
static void run_group(void) {
  uint64_t count = launch.block[0] * launch.block[1] * launch.block[2];
  for (item = 0; item < count; item++) wavecheck_has_barrier ? start_item() : run_item();
  for (int is_waiting = wavecheck_has_barrier; is_waiting;) {
    for (is_waiting = 0, item = 0; item < count; item++) {
      if (items[item].is_running) swapcontext(&scheduler, &items[item].context);
      is_waiting |= items[item].is_running;
    }
  }
}

static FILE *script, *results;

static void *take(void *into, uint64_t bytes) {
  if (!into || fread(into, 1, bytes, script) != bytes) give_up("the host cannot read its script");
  return into;
}

static uint64_t word(void) { return *(uint64_t *)take(&(uint64_t){0}, 8); }

static void give(const void *from, uint64_t bytes) {
  if (fwrite(from, 1, bytes, results) != bytes || fflush(results)) give_up("the host cannot write its results");
}

static void run_launch(void) {
  take(&launch, sizeof launch);
  arguments = calloc(launch.argument_count + 1, sizeof *arguments);
  for (uint64_t i = 0; i < launch.argument_count; i++) {
    uint64_t is_shared = word(), bytes = word();
    arguments[i] = take(aligned_alloc(256, bytes / 256 * 256 + 256), bytes);
    if (is_shared) *(uint64_t *)arguments[i] += (uint64_t)wavecheck_shared;
  }
  describe_launch();
  alarm(launch.seconds);
  for (group[2] = 0; group[2] < launch.grid[2]; group[2]++)
    for (group[1] = 0; group[1] < launch.grid[1]; group[1]++)
      for (group[0] = 0; group[0] < launch.grid[0]; group[0]++) run_group();
  alarm(0);
}

int main(int count, char **words) {
  if (count < 3) {
    for (uint64_t i = 0; i < wavecheck_size_count; i++) printf("%llu\n", (unsigned long long)wavecheck_sizes[i]);
    return 0;
  }
  if (!(script = fopen(words[1], "rb")) || !(results = fopen(words[2], "wb"))) give_up("the host cannot open its files");
  uint64_t buffer_count = word();
  struct {
    char *now, *before;
    uint64_t bytes;
  } *buffers = calloc(buffer_count + 1, sizeof *buffers);
  for (uint64_t i = 0; i < buffer_count; i++) {
    uint64_t address = word(), bytes = buffers[i].bytes = word(), skew = address % PAGE;
    buffers[i].now = take((char *)map(address - skew, skew + bytes) + skew, bytes);
    buffers[i].before = memcpy(map(0, bytes), buffers[i].now, bytes);
  }
  for (uint64_t launches = word(); launches; launches--) {
    run_launch();
    for (uint64_t i = 0; i < buffer_count; i++) {
      if (!memcmp(buffers[i].before, buffers[i].now, buffers[i].bytes)) continue;
      give(&i, 8);
      give(memcpy(buffers[i].before, buffers[i].now, buffers[i].bytes), buffers[i].bytes);
    }
    give(&buffer_count, 8);
  }
  return 0;
}
