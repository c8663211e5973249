; Marks follow words that are loaded and stored, and blocks that are copied.
; RUN: %opt -passes=mvx-marks -S %s | FileCheck %s

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

@text = constant [32 x i8] zeroinitializer
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.masked.store.v2p0.p0(<2 x ptr>, ptr, i32, <2 x i1>)

; A pointer with no mark is vouched for; an integer is not.
; CHECK-LABEL: @pointer(
; CHECK:      [[ORIGIN:%.*]] = call {{.*}} @__mvx_origin(ptr %from, i64 {{.*}}, i32 1)
; CHECK:      @__mvx_store(ptr %to, i64 {{.*}}, i32 [[ORIGIN]])
define void @pointer(ptr %to, ptr %from) {
  %p = load ptr, ptr %from
  store ptr %p, ptr %to
  ret void
}

; CHECK-LABEL: @integer(
; CHECK:      [[ORIGIN:%.*]] = call {{.*}} @__mvx_origin(ptr %from, i64 %n, i32 0)
; CHECK-NEXT: @__mvx_store(ptr %to, i64 %n, i32 [[ORIGIN]])
define void @integer(ptr %to, ptr %from) {
  %n = load i64, ptr %from
  store i64 %n, ptr %to
  ret void
}

; The mark of %a is read before the store to %a replaces it.
; CHECK-LABEL: @swap(
; CHECK:      @__mvx_origin(ptr %a, i64 %x,
; CHECK:      @__mvx_store(ptr %a, i64 %y,
; CHECK:      @__mvx_store(ptr %b, i64 %x,
define void @swap(ptr %a, ptr %b) {
  %x = load i64, ptr %a
  %y = load i64, ptr %b
  store i64 %y, ptr %a
  store i64 %x, ptr %b
  ret void
}

; CHECK-LABEL: @swap_lanes(
; CHECK-COUNT-2: load i16
; CHECK-COUNT-2: @__mvx_origin(
; CHECK-COUNT-2: @__mvx_store(
define void @swap_lanes(ptr %pair) {
  %old = load <2 x ptr>, ptr %pair
  %new = shufflevector <2 x ptr> %old, <2 x ptr> poison, <2 x i32> <i32 1, i32 0>
  store <2 x ptr> %new, ptr %pair
  ret void
}

; CHECK-LABEL: @masked(
; CHECK:      [[ON:%.*]] = extractelement <2 x i1> %mask, i64 1
; CHECK-NEXT: select i1 [[ON]], i32 1, i32 0
define void @masked(ptr %to, <2 x ptr> %lanes, <2 x i1> %mask) {
  call void @llvm.masked.store.v2p0.p0(<2 x ptr> %lanes, ptr %to, i32 8, <2 x i1> %mask)
  ret void
}

; CHECK-LABEL: @loop(
; CHECK:      [[ORIGIN:%.*]] = phi i32 [ 2, %entry ], [ [[LOADED:%.*]], %{{.*}} ]
; CHECK:      @__mvx_store(ptr %at, i64 %carried, i32 [[ORIGIN]])
define void @loop(ptr %begin, ptr %end, i64 %first) {
entry:
  br label %shift
shift:
  %at = phi ptr [ %begin, %entry ], [ %next, %shift ]
  %carried = phi i64 [ %first, %entry ], [ %old, %shift ]
  %old = load i64, ptr %at
  store i64 %carried, ptr %at
  %next = getelementptr i64, ptr %at, i64 1
  %done = icmp eq ptr %next, %end
  br i1 %done, label %exit, label %shift
exit:
  ret void
}

; CHECK-LABEL: @small_block(
; CHECK-COUNT-3: load i16
; CHECK:      br i1
; CHECK:      @__mvx_copy(ptr %to, ptr %from, i64 24)
; CHECK:      @llvm.memcpy
define void @small_block(ptr %to, ptr %from) {
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr align 8 %from, i64 24, i1 false)
  ret void
}

; CHECK-LABEL: @other_blocks(
; CHECK-NEXT: @__mvx_copy(ptr %to, ptr %from, i64 24)
; CHECK-NEXT: @llvm.memcpy
; CHECK-NEXT: @__mvx_copy(ptr %to, ptr %from, i64 %size)
; CHECK-NEXT: @llvm.memmove
define void @other_blocks(ptr %to, ptr %from, i64 %size) {
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr align 1 %from, i64 24, i1 false)
  call void @llvm.memmove.p0.p0.i64(ptr %to, ptr %from, i64 %size, i1 false)
  ret void
}

; CHECK-LABEL: @untouched(
; CHECK-NOT:  __mvx
; CHECK:      ret void
define void @untouched(ptr %to, ptr %from, i64 %size) {
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 4, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr @text, i64 %size, i1 false)
  %real = load double, ptr %from
  store double %real, ptr %to
  ret void
}
