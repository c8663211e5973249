; A store is marked by the origin of its word: 1 a pointer, 2 an integer, +4 if
; it exposes, +8 if atomic, +16 if it may fail, +32 if it is surely code.
; RUN: %opt -passes=mvx-marks -S %s | FileCheck %s

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

@table = global [4 x i64] zeroinitializer
declare void @handler()
declare i64 @parse(ptr)
declare i64 @strtoull(ptr, ptr, i32)
declare noalias ptr @make()

; CHECK-LABEL: @argument(
; CHECK:      lshr i32 {{.*}}, 16
; CHECK:      getelementptr inbounds i8, ptr @__mvx_not_code
; CHECK:      br i1 {{.*}} !prof
; CHECK:      call preserve_mostcc void @__mvx_store(ptr %slot, i64 {{.*}}, i32 1)
; CHECK:      store ptr %p, ptr %slot
define void @argument(ptr %slot, ptr %p) {
  store ptr %p, ptr %slot
  ret void
}

; CHECK-LABEL: @function(
; CHECK-NEXT: @__mvx_store(ptr %slot, i64 ptrtoint (ptr @handler to i64), i32 33)
; CHECK-NEXT: store ptr @handler
define void @function(ptr %slot) {
  store ptr @handler, ptr %slot
  ret void
}

; CHECK-LABEL: @tagged(
; CHECK:      @__mvx_store(ptr %slot, i64 %tagged, i32 5)
define void @tagged(ptr %slot, ptr %p) {
  %number = ptrtoint ptr %p to i64
  %tagged = add i64 %number, 1
  store i64 %tagged, ptr %slot
  ret void
}

; A cast does not make a pointer of a number.
; CHECK-LABEL: @parsed(
; CHECK:      @__mvx_store(ptr %slot, i64 {{.*}}, i32 2)
define void @parsed(ptr %slot, ptr %text) {
  %number = call i64 @parse(ptr %text)
  %p = inttoptr i64 %number to ptr
  store ptr %p, ptr %slot
  ret void
}

; CHECK-LABEL: @either(
; CHECK:      [[ORIGIN:%.*]] = select i1 %which, i32 1, i32 0
; CHECK:      @__mvx_store(ptr %slot, i64 {{.*}}, i32 [[ORIGIN]])
define void @either(ptr %slot, i1 %which, i64 %a, i64 %b) {
  %sum = add i64 %a, %b
  %computed = inttoptr i64 %sum to ptr
  %p = select i1 %which, ptr @handler, ptr %computed
  store ptr %p, ptr %slot
  ret void
}

; CHECK-LABEL: @aggregate(
; CHECK:      [[SECOND:%.*]] = getelementptr i8, ptr %slot, i64 8
; CHECK:      @__mvx_store(ptr [[SECOND]], i64 {{.*}}, i32 1)
; CHECK-NOT:  @__mvx_store
define void @aggregate(ptr %slot, ptr %p) {
  %pair = insertvalue { i64, ptr } { i64 7, ptr poison }, ptr %p, 1
  store { i64, ptr } %pair, ptr %slot
  ret void
}

; CHECK-LABEL: @atomics(
; CHECK-NEXT: @__mvx_store({{.*}}, i32 41)
; CHECK-NEXT: store atomic
; CHECK-NEXT: @__mvx_store({{.*}}, i32 41)
; CHECK-NEXT: atomicrmw xchg
; CHECK-NEXT: @__mvx_store({{.*}}, i32 57)
; CHECK-NEXT: cmpxchg
define void @atomics(ptr %slot) {
  store atomic ptr @handler, ptr %slot release, align 8
  %old = atomicrmw xchg ptr %slot, ptr @handler seq_cst
  %pair = cmpxchg ptr %slot, ptr null, ptr @handler seq_cst seq_cst
  ret void
}

; CHECK-LABEL: @dereferenced_elsewhere(
; CHECK:      @__mvx_store(
define void @dereferenced_elsewhere(ptr %slot, ptr %p, i1 %is_data) {
  store ptr %p, ptr %slot
  br i1 %is_data, label %data, label %done
data:
  store i8 0, ptr %p
  br label %done
done:
  ret void
}

; CHECK-LABEL: @untouched(
; CHECK-NOT:  __mvx
; CHECK:      ret void
define void @untouched(ptr %slot, ptr %p, ptr %object, ptr %other) {
  store ptr null, ptr %slot
  store ptr @table, ptr %slot
  %inside = getelementptr i8, ptr %p, i64 8
  store ptr %inside, ptr %slot
  store i32 1, ptr %object
  store ptr %object, ptr %slot
  %block = call ptr @make()
  store ptr %block, ptr %slot
  %number = call i64 @strtoull(ptr %p, ptr null, i32 16)
  store i64 %number, ptr %slot
  %count = load i64, ptr %slot
  %more = add i64 %count, 1
  store i64 %more, ptr %slot
  store ptr %other, ptr %slot, !nosanitize !{}
  ret void
}
