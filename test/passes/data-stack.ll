; RUN: %opt -passes=mvx-data-stack -S %s | FileCheck %s --implicit-check-not='= alloca {{ptr|.[0-9]+ x i8}}' --implicit-check-not=byval

target triple = "x86_64-unknown-linux-gnu"

declare void @__mvx_use(ptr)

; CHECK-LABEL: @locals(
; CHECK:         [[TOP:%.*]] = load i64, ptr addrspace(256) [[POINTER:inttoptr .*\)]],
; CHECK:         call void @__mvx_fault(i32 3)
; CHECK:         sub i64 [[TOP]], 1040
; CHECK:         store i64 {{.*}}, ptr addrspace(256) [[POINTER]]
; Each local has a guard on each side.
; CHECK-COUNT-4: store i64 [[POISON:%[0-9]+]], ptr %
; CHECK:         call void @__mvx_use
; CHECK:         call void @__mvx_guard_written()
; CHECK:         store i64 [[TOP]], ptr addrspace(256) [[POINTER]]
; CHECK-NEXT:    ret void
define void @locals() {
  %text = alloca [1000 x i8]
  %code = alloca ptr
  call void @__mvx_use(ptr %text)
  call void @__mvx_use(ptr %code)
  ret void
}

; CHECK-LABEL: @by_value(ptr %given)
; CHECK:         call ptr @__mvx_local_memmove(ptr [[COPY:%.*]], ptr %given, i64 200)
; CHECK-NEXT:    call void @__mvx_use(ptr [[COPY]])
define void @by_value(ptr byval([200 x i8]) %given) {
  call void @__mvx_use(ptr %given)
  ret void
}

; CHECK-LABEL: @untouched(
; CHECK-NEXT:    ret i32 %a
define i32 @untouched(i32 %a) {
  ret i32 %a
}
