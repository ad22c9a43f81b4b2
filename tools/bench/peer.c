// Runs the kernel `k(in, out, n)` of an OpenCL C file on the first OpenCL device: once, and once more for each line of its
// standard input. It prints the seconds of each launch.
//
// Usage: peer SOURCE INPUT OUTPUT ITEMS GROUP

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static cl_int status;

static void check(const char *what) {
  if (status == CL_SUCCESS) return;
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

int main(int argc, char **argv) {
  status = argc != 6, check("reading the arguments");
  size_t items = atol(argv[4]), group = atol(argv[5]), text_size, input_size, output_size = 4 * items;
  const char *text = slurp(argv[1], &text_size);
  void *input = slurp(argv[2], &input_size), *output = calloc(items, 4);
  cl_uint n = items;

  cl_platform_id platform;
  cl_device_id device;
  status = clGetPlatformIDs(1, &platform, NULL), check("finding a platform");
  status = clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), check("finding a device");
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  check("making a context");
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
  cl_program program = clCreateProgramWithSource(context, 1, &text, &text_size, &status);
  status = clBuildProgram(program, 1, &device, "", NULL, NULL), check("building");
  cl_kernel kernel = clCreateKernel(program, "k", &status);
  check("finding the kernel");
  cl_mem in = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, input_size, input, &status);
  cl_mem out = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, output_size, output, &status);
  status |= clSetKernelArg(kernel, 0, sizeof in, &in) | clSetKernelArg(kernel, 1, sizeof out, &out);
  status |= clSetKernelArg(kernel, 2, sizeof n, &n), check("setting the arguments");

  do {
    double start = now();
    status = clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL) | clFinish(queue);
    check("launching");
    printf("%.9f\n", now() - start);
    fflush(stdout);
  } while (getchar() != EOF);
  status = clEnqueueReadBuffer(queue, out, CL_TRUE, 0, output_size, output, 0, NULL, NULL), check("reading back");
  FILE *file = fopen(argv[3], "wb");
  status = !file || fwrite(output, 1, output_size, file) != output_size || fclose(file), check(argv[3]);
}
