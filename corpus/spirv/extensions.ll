; What needs an extension: bfloat16, odd and wide integers, float atomics, bit reversal, a variable-length array, empty
; inline assembly and linkonce functions.
; RUN: wavecheck cross %s --target spirv64,amdgcnspirv
;
; BUFFER: brain bf16[2] = [1.5, 129]
; BUFFER: half f16[1] = [1.5]
; BUFFER: single f32[2] = [1.25, -3]
; BUFFER: long u64[4] = [0xffffffffffffffff, 0x123456789, 0, 0]
; BUFFER: word u32[4] = [0x00fffff0, 3, 0, 0]
; LAUNCH: all<<<1, 1>>>(brain, half, single, long, word)
; EXPECT: brain == [194, 129]
; EXPECT: half == [3.75]
; EXPECT: single == [3.25, -1]
; EXPECT: long[2..4] == [0xfffffffedcba9877, 0x123456788]
; EXPECT: word == [0x00fffffb, 0xc0000000, 3, 3]

target triple = "spirv64-unknown-unknown"

define linkonce_odr spir_func i32 @hide(i32 %x) noinline {
  %hidden = call i32 asm sideeffect "", "=r,0"(i32 %x)
  ret i32 %hidden
}

define spir_kernel void @all(ptr addrspace(1) %brain, ptr addrspace(1) %half, ptr addrspace(1) %single,
                             ptr addrspace(1) %long, ptr addrspace(1) %word) {
  %brain1 = getelementptr bfloat, ptr addrspace(1) %brain, i32 1
  %b0 = load bfloat, ptr addrspace(1) %brain
  %b1 = load bfloat, ptr addrspace(1) %brain1
  %b = fmul bfloat %b0, %b1
  store bfloat %b, ptr addrspace(1) %brain

  %single1 = getelementptr float, ptr addrspace(1) %single, i32 1
  %h = atomicrmw fadd ptr addrspace(1) %half, half 2.25 monotonic
  %s0 = atomicrmw fadd ptr addrspace(1) %single, float 2.0 monotonic
  %s1 = atomicrmw fmax ptr addrspace(1) %single1, float -1.0 monotonic

  %long1 = getelementptr i64, ptr addrspace(1) %long, i32 1
  %long2 = getelementptr i64, ptr addrspace(1) %long, i32 2
  %l0 = load i64, ptr addrspace(1) %long
  %l1 = load i64, ptr addrspace(1) %long1
  %w0 = zext i64 %l0 to i128
  %w1 = zext i64 %l1 to i128
  %product = mul i128 %w0, %w1
  store i128 %product, ptr addrspace(1) %long2, align 8

  %word1 = getelementptr i32, ptr addrspace(1) %word, i32 1
  %word2 = getelementptr i32, ptr addrspace(1) %word, i32 2
  %word3 = getelementptr i32, ptr addrspace(1) %word, i32 3
  %x = load i32, ptr addrspace(1) %word
  %n = load i32, ptr addrspace(1) %word1
  %x24 = trunc i32 %x to i24
  %n24 = trunc i32 %n to i24
  %q24 = sdiv i24 %x24, %n24
  %q = zext i24 %q24 to i32
  store i32 %q, ptr addrspace(1) %word
  %reversed = call i32 @llvm.bitreverse.i32(i32 %n)
  store i32 %reversed, ptr addrspace(1) %word1
  %array = alloca i32, i32 %n
  %last = getelementptr i32, ptr %array, i32 2
  store volatile i32 %n, ptr %last
  %back = load volatile i32, ptr %last
  store i32 %back, ptr addrspace(1) %word2
  %hidden = call spir_func i32 @hide(i32 %n)
  store i32 %hidden, ptr addrspace(1) %word3
  ret void
}
