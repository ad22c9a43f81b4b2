// BUFFER: values u32[4] = [1, 2, 3, 0x60000000]
// LAUNCH: triple<<<1, 4>>>(values)
// EXPECT: values == [3, 6, 9, 0x20000000]

#ifndef __HIP_DEVICE_COMPILE__
// What clang's stub for the kernel calls.
struct dim3 {
  unsigned x, y, z;
};
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
#endif

extern "C" __attribute__((global)) void triple(unsigned *values) { values[__builtin_amdgcn_workitem_id_x()] *= 3; }
