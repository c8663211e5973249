; RUN: %opt -passes=mvx-normalise,mvx-normalise -S %s | FileCheck %s

; CHECK-LABEL: define i32 @promises(ptr %p, i32 %a)
; CHECK-NEXT:    %q = getelementptr i32, ptr %p, i32 %a
; CHECK-NEXT:    %v = load i32, ptr %q, align 4{{$}}
; CHECK-NEXT:    %sum = add i32 %v, 0
; CHECK-NEXT:    call i32 @llvm.ctlz.i32(i32 %sum, i1 false)
define i32 @promises(ptr nonnull dereferenceable(4) %p, i32 noundef %a) {
  call void @llvm.assume(i1 true)
  %q = getelementptr inbounds i32, ptr %p, i32 %a
  %v = load i32, ptr %q, !range !{i32 0, i32 9}
  %sum = add nsw i32 %v, undef
  %r = call i32 @llvm.ctlz.i32(i32 %sum, i1 true)
  ret i32 %r
}

; CHECK-LABEL: @arithmetic(
; CHECK-NEXT:    [[AMOUNT:%.*]] = and i32 %b, 31
; CHECK-NEXT:    shl i32 %a, [[AMOUNT]]
; CHECK:         icmp eq i32 %b, 0
; CHECK:         icmp eq i32 %s, -2147483648
; CHECK:         call void @__mvx_fault(i32 2)
; CHECK-NOT:     call
; CHECK:         sdiv i32 %s, %b
define i32 @arithmetic(i32 %a, i32 %b) {
  %s = shl i32 %a, %b
  %d = sdiv i32 %s, %b
  ret i32 %d
}

; CHECK-LABEL: @never(
; CHECK-NEXT:    call void @__mvx_fault(i32 1)
; CHECK-NEXT:    unreachable
define void @never() {
  unreachable
}

; CHECK-LABEL: @untouched(
; CHECK-NEXT:    %s = lshr i32 %a, 3
; CHECK-NEXT:    %d = sdiv i32 %s, 7
; CHECK-NEXT:    ret
define i32 @untouched(i32 %a) {
  %s = lshr i32 %a, 3
  %d = sdiv i32 %s, 7
  ret i32 %d
}
