// An image stops only a kernel that takes one.
// RUN: wavecheck compile %s --target spirv64 -o %t.spv
// RUN: wavecheck run %t.spv -e 'BUFFER: out i32[1]' -e 'LAUNCH: plain<<<1, 1>>>(out)' -e 'EXPECT: out == 1'
// RUN: not wavecheck run %t.spv -e 'BUFFER: out i32[1]' -e 'LAUNCH: width<<<1, 1>>>(out, null)' --json | FileCheck %s
// CHECK: "verdict":"unsupported"{{.*}}OpTypeImage
// RUN: wavecheck inspect %t.spv | FileCheck %s --check-prefix INSPECT
// INSPECT: OpImageQuerySizeLod
kernel void plain(global int *out) { *out = 1; }

kernel void width(global int *out, read_only image2d_t image) { *out = get_image_width(image); }
