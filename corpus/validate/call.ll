; A test needs no RUN line and no kernel to call a function.
;
; CALL: @clamp(i32 300, [1 x i32] [i32 255]) == i32 255
; CALL: @clamp(i32 -4, [1 x i32] [i32 255]) == i32 -4

define i32 @clamp(i32 %x, ptr addrspace(1) %limit) {
  %most = load i32, ptr addrspace(1) %limit
  %least = call i32 @llvm.smin.i32(i32 %x, i32 %most)
  ret i32 %least
}

declare i32 @llvm.smin.i32(i32, i32)
