; A local that escapes is padded, and guarded while it lives.
; RUN: %opt -passes=mvx-guard-locals -S %s | FileCheck %s

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

declare void @use(ptr)
declare void @jump() noreturn

; CHECK-LABEL: @scoped() personality ptr @__mvx_personality
; CHECK:      %name = alloca <{ [16 x i8], [5 x i8], [19 x i8] }>, align 8
; CHECK-NEXT: [[NAME:%.*]] = getelementptr inbounds i8, ptr %name, i64 16
; CHECK-NEXT: @llvm.lifetime.start.p0(i64 40, ptr %name)
; CHECK:      @__mvx_guard_local(ptr [[NAME]], i64 5, ptr @mvx.name)
; CHECK:      @use(ptr [[NAME]])
; CHECK:      @__mvx_unguard_local(ptr [[NAME]], i64 5)
; CHECK:      @llvm.lifetime.end
; CHECK-NEXT: ret void
define void @scoped() {
  %name = alloca [5 x i8]
  call void @llvm.lifetime.start.p0(i64 5, ptr %name)
  call void @use(ptr %name)
  call void @llvm.lifetime.end.p0(i64 5, ptr %name)
  ret void
}

; CHECK-LABEL: @tail_call(
; CHECK:      @__mvx_unguard_local
; CHECK:      tail call void @tail_call
; CHECK-NOT:  call
; CHECK:      ret void
define void @tail_call(i1 %last) {
  %local = alloca i64
  br i1 %last, label %work, label %again
work:
  call void @use(ptr %local)
  br label %done
again:
  tail call void @tail_call(i1 true)
  br label %done
done:
  ret void
}

; CHECK-LABEL: @leaves(
; CHECK-NEXT: @__mvx_forget_locals()
; CHECK-NEXT: @jump()
define void @leaves() {
  call void @jump()
  unreachable
}

; CHECK-LABEL: @untouched() {
; CHECK-NEXT: alloca i64
; CHECK-NOT:  __mvx
; CHECK:      ret void
define void @untouched() {
  %local = alloca i64
  store i64 1, ptr %local
  ret void
}
