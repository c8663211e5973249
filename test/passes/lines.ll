; RUN: %opt -passes=mvx-lines -S %s | FileCheck %s --implicit-check-not='call preserve_mostcc'

target triple = "x86_64-unknown-linux-gnu"

declare void @__mvx_commit()

; CHECK-LABEL: @merged(
; CHECK:         icmp ugt i64 {{.*}}, 468
; CHECK:         call preserve_mostcc void @__mvx_read(i64 [[P:%.*]], i64 44)
; CHECK:         xor i64 [[P]], 70368744177664
; CHECK:         load i32, ptr addrspace(256) {{.*}}, align 1
; CHECK:         load i32, ptr addrspace(256)
; CHECK:         call preserve_mostcc void @__mvx_read(i64 {{.*}}, i64 4)
define void @merged(ptr %p) {
  %near = getelementptr i8, ptr %p, i64 40
  %far = getelementptr i8, ptr %p, i64 400
  %a = load i32, ptr %near
  %b = load i32, ptr %p
  %c = load i32, ptr %far
  ret void
}

; CHECK-LABEL: @until_call_out(
; CHECK:         call preserve_mostcc void @__mvx_write(i64 {{.*}}, i64 8)
; CHECK:       same:
; CHECK:         call void @__mvx_commit()
; CHECK:       after:
; CHECK:         call preserve_mostcc void @__mvx_read(i64 {{.*}}, i64 4)
define void @until_call_out(ptr %p, i1 %c) {
  %old = load i64, ptr %p
  store i64 %old, ptr %p
  br i1 %c, label %same, label %after
same:
  %a = load i32, ptr %p
  call void @__mvx_commit()
  br label %after
after:
  %b = load i32, ptr %p
  ret void
}

; CHECK-LABEL: @widened(
; CHECK:         call preserve_mostcc void @__mvx_read_near(i64 {{.*}}, i64 44, i64 40)
; CHECK:       maybe:
; CHECK:         call preserve_mostcc void @__mvx_write(i64 {{.*}}, i64 4)
define void @widened(ptr %p, i1 %c) {
  %field = getelementptr i8, ptr %p, i64 40
  %a = load i32, ptr %field
  br i1 %c, label %maybe, label %done
maybe:
  %b = load i32, ptr %p
  store i32 %b, ptr %field
  br label %done
done:
  ret void
}

; CHECK-LABEL: @hoisted(
; CHECK:         call preserve_mostcc void @__mvx_read(i64 {{.*}}, i64 4)
; CHECK:         call preserve_mostcc void @__mvx_write(i64 {{.*}}, i64 %{{.*}})
; CHECK:       loop:
define void @hoisted(ptr %to, ptr %from, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %v = load i32, ptr %from
  %at = getelementptr i32, ptr %to, i64 %i
  store i32 %v, ptr %at
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; The bytes after the first zero may not be there.
; CHECK-LABEL: @not_speculated(
; CHECK:       loop:
; CHECK:         call preserve_mostcc void @__mvx_read(i64 {{.*}}, i64 1)
define void @not_speculated(ptr %text, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %more ]
  %at = getelementptr i8, ptr %text, i64 %i
  %v = load i8, ptr %at
  %zero = icmp eq i8 %v, 0
  br i1 %zero, label %exit, label %more
more:
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK-LABEL: @untouched(
; CHECK-NEXT:    load i64, ptr %words
define i64 @untouched(ptr "mvx-private" %words) {
  %v = load i64, ptr %words
  ret i64 %v
}
