; A local that a gate could see starts with no marks.
; RUN: %opt -passes=mvx-marks -S %s | FileCheck %s

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

declare void @use(ptr)
declare void @llvm.lifetime.start.p0(i64, ptr)
declare void @llvm.va_start.p0(ptr)

; CHECK-LABEL: @scoped(
; CHECK:      @llvm.lifetime.start
; CHECK-NEXT: @__mvx_clear(ptr %local, i64 24)
define void @scoped() {
  %local = alloca [3 x i64]
  call void @llvm.lifetime.start.p0(i64 24, ptr %local)
  call void @use(ptr %local)
  ret void
}

; Not on a path that has no use for it, and not again in a loop.
; CHECK-LABEL: @delayed(
; CHECK-NOT:  @__mvx_clear
; CHECK:      start:
; CHECK-NEXT: @__mvx_clear(ptr %local, i64 8)
; CHECK-NEXT: br label %loop
define void @delayed(i1 %wanted, i1 %again) {
  %local = alloca i64
  br i1 %wanted, label %start, label %done
start:
  br label %loop
loop:
  call void @use(ptr %local)
  br i1 %again, label %loop, label %done
done:
  ret void
}

; CHECK-LABEL: @variable(
; CHECK:      [[SIZE:%.*]] = mul i64 %count, 4
; CHECK-NEXT: @__mvx_clear(ptr %local, i64 [[SIZE]])
define void @variable(i64 %count) {
  %local = alloca i32, i64 %count
  call void @use(ptr %local)
  ret void
}

; CHECK-LABEL: @unoptimised(
; CHECK:      [[BOTTOM:%.*]] = call ptr @llvm.stacksave
; CHECK:      @__mvx_clear(ptr [[BOTTOM]],
; CHECK-NOT:  @__mvx_clear
define void @unoptimised() noinline optnone {
  %a = alloca i64
  %b = alloca i64
  call void @use(ptr %a)
  ret void
}

; CHECK-LABEL: @by_value(
; CHECK:      @__mvx_clear(ptr %object, i64 24)
; CHECK:      @__mvx_store(ptr %object, i64 {{.*}}, i32 1)
; CHECK:      @__mvx_store(ptr {{.*}}, i32 2)
; CHECK-NOT:  @__mvx_store
define void @by_value(ptr byval({ ptr, double, i64 }) %object) {
  call void @use(ptr %object)
  ret void
}

; CHECK-LABEL: @variadic_gate(
; CHECK:      @llvm.va_start
; CHECK-NEXT: @__mvx_receive_variadic(ptr %list, i32 1)
define void @variadic_gate(ptr %list, ...) "mvx-gate" {
  call void @llvm.va_start.p0(ptr %list)
  ret void
}

; CHECK-LABEL: @untouched(
; CHECK-NOT:  __mvx
; CHECK:      ret i8
define i8 @untouched(i64 %index) {
  %local = alloca [8 x i8]
  %at = getelementptr i8, ptr %local, i64 %index
  store i8 1, ptr %at
  %first = load i8, ptr %local
  ret i8 %first
}
