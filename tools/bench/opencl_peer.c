// Runs OpenCL C on the first OpenCL device.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "peer.h"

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

  double start;
  do {
    start = now();
    status = clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL) | clFinish(queue);
    check("launching");
  } while (report(start));
  status = clEnqueueReadBuffer(queue, out, CL_TRUE, 0, output_size, output, 0, NULL, NULL), check("reading back");
  save(argv[3], output, output_size);
}
