; Host code refuses to call a tainted word, or to pass it on as code.
; RUN: %opt -passes=mvx-marks -S %s | FileCheck %s

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

declare void @install(ptr) "mvx-passes-code"
declare void @use(ptr)
declare void @take(ptr byval({ i32, ptr }))

; CHECK-LABEL: @called(
; CHECK:      load i8, ptr @__mvx_alerts
; CHECK:      @__mvx_check(ptr %slot, i64 {{.*}}, i32 0)
; CHECK:      call void %f()
define void @called(ptr %slot) {
  %f = load ptr, ptr %slot
  call void %f()
  ret void
}

; The slot gets a good mark before its old word is called.
; CHECK-LABEL: @replaced(
; CHECK:      @__mvx_tainted(ptr %slot, i64 {{.*}}, i32 0)
; CHECK:      [[TAINTED:%.*]] = phi ptr
; CHECK:      store ptr @use, ptr %slot
; CHECK:      @__mvx_refuse(ptr [[TAINTED]])
; CHECK:      call void %f()
define void @replaced(ptr %slot) {
  %f = load ptr, ptr %slot
  store ptr @use, ptr %slot
  call void %f()
  ret void
}

; CHECK-LABEL: @passed(
; CHECK:      @__mvx_check(ptr %slot, i64 {{.*}}, i32 1)
; CHECK:      @install(
define void @passed(ptr %slot) {
  %f = load ptr, ptr %slot
  call void @install(ptr %f)
  ret void
}

; CHECK-LABEL: @returned(
; CHECK:      @__mvx_check(ptr %slot, i64 {{.*}}, i32 1)
define ptr @returned(ptr %slot) "mvx-passes-code" {
  %f = load ptr, ptr %slot
  ret ptr %f
}

; CHECK-LABEL: @by_value(
; CHECK:      [[FIELD:%.*]] = getelementptr i8, ptr %object, i64 8
; CHECK:      @__mvx_check(ptr [[FIELD]], i64 {{.*}}, i32 1)
define void @by_value(ptr %object) {
  call void @take(ptr byval({ i32, ptr }) %object)
  ret void
}

; CHECK-LABEL: @untouched(
; CHECK-NOT:  __mvx
; CHECK:      ret ptr
define ptr @untouched(ptr %slot, ptr %given) {
  call void %given()
  %p = load ptr, ptr %slot
  call void @use(ptr %p)
  ret ptr %p
}
