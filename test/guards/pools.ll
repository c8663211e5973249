; Declared allocators make room for guards.
; RUN: %opt -passes=mvx-pools,mvx-pools -S %s | FileCheck %s

declare ptr @carve(i32)
declare void @keep(ptr)

; CHECK-LABEL: @take(
; CHECK:      [[FITS:%.*]] = icmp ult i32 {{.*}}, 2147483615
; CHECK:      [[MORE:%.*]] = add i32 %size, 32
; CHECK:      [[ASKED:%.*]] = select i1 [[FITS]], i32 [[MORE]], i32 %size
; CHECK:      %raw = call ptr @carve(i32 [[ASKED]])
; CHECK:      icmp ne ptr %raw, null
; CHECK:      [[BLOCK:%.*]] = call ptr @__mvx_pool_block(ptr %raw,
; CHECK-NOT:  call
; CHECK:      phi ptr [ %raw, {{.*}} ], [ [[BLOCK]],
define ptr @take(ptr %pool, i32 %size) "mvx-allocator"="1" {
  %raw = call ptr @carve(i32 %size)
  ret ptr %raw
}

; CHECK-LABEL: @give(
; CHECK-NEXT: [[RAW:%.*]] = call ptr @__mvx_pool_release(ptr %block)
; CHECK-NEXT: {{^}}  call void @keep(ptr [[RAW]])
; CHECK-NEXT: call void @__mvx_pool_released(ptr %block)
define void @give(ptr %block) "mvx-deallocator"="0" {
  musttail call void @keep(ptr %block)
  ret void
}

; CHECK-LABEL: @untouched(
; CHECK-NEXT: @carve(i32 %size)
define align 64 ptr @untouched(i32 %size) "mvx-allocator"="0" {
  %raw = call ptr @carve(i32 %size)
  ret ptr %raw
}
