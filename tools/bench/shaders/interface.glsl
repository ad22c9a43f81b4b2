// What `k(in, out, n)` of the kernel with the same name takes.
layout(local_size_x = 256) in;
layout(binding = 0) readonly buffer Inputs { uint inputs[]; };
layout(binding = 1) buffer Outputs { uint outputs[]; };
layout(push_constant) uniform Push { uint n; };
