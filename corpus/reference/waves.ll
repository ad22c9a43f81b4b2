; Only the odd lanes of six meet in the branch, so the ballot is 0b101010 and the first lane is 1.
;
; RUN: wavecheck cross %s --target reference,gfx906,gfx1100
;
; BUFFER: out u32[6] = 0
; LAUNCH: k<<<1, 6>>>(out)
; EXPECT: out == [0, 0x2a0133, 0, 0x2a0133, 0, 0x2a0133]

define amdgpu_kernel void @k(ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %is_odd = trunc i32 %lane to i1
  br i1 %is_odd, label %odd, label %done
odd:
  %votes = call i64 @llvm.amdgcn.ballot.i64(i1 true)
  %first = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %lane)
  %scaled = mul i32 %lane, 17
  %third = call i32 @llvm.amdgcn.readlane.i32(i32 %scaled, i32 3)
  %low = trunc i64 %votes to i32
  %a = shl i32 %low, 16
  %b = shl i32 %first, 8
  %ab = or i32 %a, %b
  %all = or i32 %ab, %third
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  store i32 %all, ptr addrspace(1) %at
  br label %done
done:
  ret void
}
