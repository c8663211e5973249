; A pointer that leaves as an integer is exposed.
; RUN: %opt -passes=mvx-marks -S %s | FileCheck %s

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

; CHECK: @mvx.exposed = private global [1 x ptr] [ptr @handler], section "mvx_exposed", align 8, !associated
; CHECK-NOT: @mvx.exposed{{.*}} = private
@mixed = global { ptr, i64 } { ptr @take, i64 ptrtoint (ptr getelementptr (i8, ptr @handler, i64 1) to i64) }
@pointers = global [1 x ptr] [ptr @take]
@data = global i64 ptrtoint (ptr @pointers to i64)

declare void @handler()
declare void @take(i64)
declare void @trace(i32, ...)

; CHECK-LABEL: @returned(
; CHECK:      @__mvx_expose(i64 %n, i32 1)
define i64 @returned(ptr %p) {
  %n = ptrtoint ptr %p to i64
  ret i64 %n
}

; CHECK-LABEL: @from_union(
; CHECK:      [[ORIGIN:%.*]] = call {{.*}} @__mvx_origin(ptr %union, i64 %n, i32 0)
; CHECK-NEXT: @__mvx_expose(i64 %n, i32 [[ORIGIN]])
; CHECK:      @take(
define void @from_union(ptr %union) {
  %n = load i64, ptr %union
  call void @take(i64 %n)
  ret void
}

; CHECK-LABEL: @untouched(
; CHECK-NOT:  __mvx
; CHECK:      ret i64
define i64 @untouched(ptr %p, ptr %length, i64 %given) {
  %n = ptrtoint ptr %p to i64
  call void (i32, ...) @trace(i32 0, i64 %n)
  %size = load i64, ptr %length, !tbaa !0
  call void @take(i64 %size)
  ret i64 %given
}

!0 = !{!1, !1, i64 0}
!1 = !{!"long", !2, i64 0}
!2 = !{!"Simple C/C++ TBAA"}
