; RUN: %opt -passes=mvx-intrinsics,mvx-callouts,mvx-imports -S %s | FileCheck %s

target triple = "x86_64-unknown-linux-gnu"

; Calls of one shape share a thunk.
; CHECK: @__mvx_sites = {{.*}} { ptr @mvx.thunk, i64 0, i64 0, i64 0, i64 2, i64 1, i64 1, i64 0, ptr @mvx.thunk.1, i64 0, i64 1,
; CHECK: @__mvx_imports = {{.*}} { ptr @host, i64 1, ptr @other_host, i64 1, ptr @counter, i64 0 }

@counter = external global i32
declare i32 @host(ptr, i8 signext)
declare i32 @other_host(ptr, i8 signext)
declare i64 @strlen(ptr)

; CHECK-LABEL: define i32 @direct(
; CHECK:         store ptr %p, ptr [[WORDS:%words[0-9]*]]
; CHECK:         call void @__mvx_call(i32 0, i32 0, ptr %host, ptr [[WORDS]], i32 2)
; CHECK:         call void @__mvx_call(i32 0, i32 0, ptr %other_host,
define i32 @direct(ptr %p) {
  %a = call i32 @host(ptr %p, i8 signext 1)
  %b = call i32 @other_host(ptr %p, i8 signext 2)
  ret i32 %a
}

; CHECK-LABEL: define i32 @indirect(
; CHECK:         [[ROUTE:%.*]] = call { ptr, i64 } @__mvx_route(ptr %f)
; CHECK:         [[COPY:%.*]] = extractvalue { ptr, i64 } [[ROUTE]], 0
; CHECK:         call i32 [[COPY]]()
; CHECK:         call void @__mvx_call(i32 1, i32 %{{.*}}, ptr %f,
; CHECK:         phi i32
define i32 @indirect(ptr %f) {
  %r = call i32 %f()
  ret i32 %r
}

; CHECK-LABEL: define void @shared(
; CHECK:         call void @__mvx_operate(i32 2, i32 0,
; CHECK:         call void @__mvx_refresh(ptr {{.*}}, i64 4)
; CHECK-NEXT:    load volatile i32
define void @shared() {
  %old = atomicrmw add ptr @counter, i32 1 seq_cst
  %now = load volatile i32, ptr @counter
  ret void
}

; CHECK-LABEL: define i64 @stays_inside(
; CHECK-NEXT:    call i32 @direct(ptr %p)
; CHECK-NEXT:    call i64 @__mvx_local_strlen(ptr %p)
; CHECK-NEXT:    call i64 @llvm.bswap
define i64 @stays_inside(ptr %p) {
  %a = call i32 @direct(ptr %p)
  %n = call i64 @strlen(ptr %p)
  %r = call i64 @llvm.bswap.i64(i64 %n)
  ret i64 %r
}

; CHECK-LABEL: define internal void @mvx.thunk(ptr %0, ptr %1)
; CHECK:         call i32 %0(ptr %{{.*}}, i8 signext %{{.*}})
