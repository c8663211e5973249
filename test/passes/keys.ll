; RUN: %opt -passes=mvx-keys -S %s | FileCheck %s

target triple = "x86_64-unknown-linux-gnu"

declare void @host(ptr)
declare ptr @__mvx_local_memmove(ptr, ptr, i64)

; Locals that meet in a parameter share a key. A copy changes from one to another.
; CHECK-LABEL: @private(
; CHECK-NEXT:    %a = alloca {{.*}} !mvx.key [[FIRST:![0-9]+]]
; CHECK-NEXT:    %b = alloca {{.*}} !mvx.key [[FIRST]]
; CHECK-NEXT:    %c = alloca {{.*}} !mvx.key [[SECOND:![0-9]+]]
; CHECK:         call void @__mvx_local_memmove_keyed(ptr %c, ptr %a, i64 %n,
; CHECK:         [[HELD:%.*]] = load double, ptr %c
; CHECK:         [[BITS:%.*]] = bitcast double [[HELD]] to i64
; CHECK:         xor i64 [[BITS]],
define double @private(i64 %n) {
  %a = alloca [8 x i32]
  %b = alloca [8 x i32]
  %c = alloca [8 x i32]
  call void @set(ptr %a, i64 %n)
  call void @set(ptr %b, i64 %n)
  call ptr @__mvx_local_memmove(ptr %c, ptr %a, i64 %n)
  %v = load double, ptr %c
  ret double %v
}

; CHECK-LABEL: define internal void @set(
; CHECK:         [[CODED:%.*]] = xor i32 7,
; CHECK:         store i32 [[CODED]], ptr %at
define internal void @set(ptr %items, i64 %index) {
  %at = getelementptr i32, ptr %items, i64 %index
  store i32 7, ptr %at
  ret void
}

; CHECK-LABEL: @untouched(
; CHECK-NOT:     {{xor|mvx.key}}
; CHECK:         ret i8
define i8 @untouched(ptr %shared, i1 %c) {
  %given = alloca i8
  %stored = alloca i8
  %mixed = alloca i8
  %integer = alloca i8
  %large = alloca [5000 x i8]
  call void @host(ptr %given)
  store ptr %stored, ptr %shared
  %either = select i1 %c, ptr %mixed, ptr %shared
  %number = ptrtoint ptr %integer to i64
  store i64 %number, ptr %large
  %v = load i8, ptr %either
  ret i8 %v
}

; CHECK: [[FIRST]] = !{i32 1}
; CHECK: [[SECOND]] = !{i32 2}
