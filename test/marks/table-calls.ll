; Calls of functions with a role or a Sent parameter tell the runtime.
; RUN: %opt -passes=mvx-marks -S %s | FileCheck %s

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

declare ptr @calloc(i64, i64)
declare ptr @_Znwm(i64)
declare ptr @realloc(ptr, i64)
declare i32 @SSL_write(ptr, ptr, i32)
declare ptr @dlopen(ptr, i32)
declare void @free(ptr)
declare void @send(i32)
declare i32 @__gxx_personality_v0(...)

; CHECK-LABEL: @allocates(
; CHECK:      [[SIZE:%.*]] = mul i64 %count, 16
; CHECK-NEXT: @__mvx_clear(ptr %block, i64 [[SIZE]])
define ptr @allocates(i64 %count) {
  %block = call ptr @calloc(i64 %count, i64 16)
  ret ptr %block
}

; CHECK-LABEL: @invokes(
; CHECK:      invoke ptr @_Znwm(i64 8)
; CHECK-NEXT:   to label %[[EDGE:.*]] unwind
; CHECK:      [[EDGE]]:
; CHECK-NEXT: @__mvx_clear(ptr %block, i64 8)
define ptr @invokes(i1 %wanted) personality ptr @__gxx_personality_v0 {
entry:
  br i1 %wanted, label %make, label %done
make:
  %block = invoke ptr @_Znwm(i64 8) to label %done unwind label %failed
done:
  %result = phi ptr [ null, %entry ], [ %block, %make ]
  ret ptr %result
failed:
  %thrown = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %thrown
}

; CHECK-LABEL: @reallocates(
; CHECK:      [[TOKEN:%.*]] = call i64 @__mvx_before_call(i32 [[ROW:[0-9]+]], ptr %mvx.words, i64 2)
; CHECK-NEXT: @realloc(
; CHECK:      @__mvx_after_call(i32 [[ROW]], ptr %mvx.words, i64 {{.*}}, i64 [[TOKEN]])
define ptr @reallocates(ptr %old, i64 %size) {
  %new = call ptr @realloc(ptr %old, i64 %size)
  ret ptr %new
}

; CHECK-LABEL: @through_hook(
; CHECK:      [[IS:%.*]] = icmp eq ptr %hook, @realloc
; CHECK:      br i1 [[IS]]
; CHECK:      @__mvx_before_call(
; CHECK:      call ptr %hook(
; CHECK:      br i1 [[IS]]
; CHECK:      @__mvx_after_call(
define ptr @through_hook(ptr %hook, ptr %old, i64 %size) {
  %new = call ptr %hook(ptr %old, i64 %size)
  ret ptr %new
}

; CHECK-LABEL: @sends(
; CHECK:      load i8, ptr @__mvx_alerts
; CHECK:      br i1
; CHECK:      sext i32 %size to i64
; CHECK:      @__mvx_before_call(
; CHECK:      @SSL_write(
; CHECK-NEXT: ret void
define void @sends(ptr %connection, ptr %bytes, i32 %size) {
  call i32 @SSL_write(ptr %connection, ptr %bytes, i32 %size)
  ret void
}

; CHECK-LABEL: @loads_code(
; CHECK-NOT:  @__mvx_before_call
; CHECK:      @dlopen(
; CHECK:      @__mvx_after_call(
define ptr @loads_code(ptr %name) {
  %handle = call ptr @dlopen(ptr %name, i32 1)
  ret ptr %handle
}

; This send is not libc's.
; CHECK-LABEL: @untouched(
; CHECK-NOT:  __mvx
; CHECK:      ret void
define void @untouched(ptr %block) {
  call void @free(ptr %block)
  call void @send(i32 1)
  ret void
}
