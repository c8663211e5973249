; RUN: %opt -passes=mvx-unwind -S %s | FileCheck %s

@type = external constant ptr
declare void @host()
declare i32 @personality(...)

; CHECK: @__mvx_has_landing_pads = hidden constant i8 1

; CHECK-LABEL: define i32 @catches() {
; CHECK:         call void @passes_on()
; CHECK-NEXT:    load i64, ptr addrspace(256)
; CHECK:       pad:
; CHECK:         call i32 @mvx.match(ptr
; CHECK:         ret i32 1
define i32 @catches() personality ptr @personality {
  invoke void @passes_on() to label %done unwind label %pad
done:
  ret i32 0
pad:
  %caught = landingpad { ptr, i32 } catch ptr @type
  %id = call i32 @llvm.eh.typeid.for.p0(ptr @type)
  ret i32 %id
}

; CHECK-LABEL: define void @passes_on()
; CHECK-NEXT:    call void @host()
; CHECK-NEXT:    load i64, ptr addrspace(256)
; CHECK:         call void @never_throws()
; CHECK-NEXT:    call void @never_throws()
define void @passes_on() nounwind {
  call void @host()
  call void @never_throws()
  call void @never_throws()
  ret void
}

define void @never_throws() {
  ret void
}

; CHECK-LABEL: define internal i32 @mvx.match(
; CHECK:         invoke i32 @_Unwind_Resume_or_Rethrow
; CHECK:         catch ptr @type
; CHECK-NEXT:    catch ptr null
