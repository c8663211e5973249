; RUN: %opt -passes=mvx-slots -S %s | FileCheck %s

%struct.box.7 = type { i64, ptr }

@table = global [1 x ptr] [ptr @handler]

declare void @handler()
declare void @consume(ptr)

; CHECK-LABEL: define void @fire(
; CHECK: call void %target() #[[FIELD:[0-9]+]]
define void @fire(ptr %box) {
  %field = getelementptr %struct.box.7, ptr %box, i32 0, i32 1
  %target = load ptr, ptr %field
  call void %target()
  store ptr @handler, ptr %field
  ret void
}

; A pointer that is used as one to a struct is not recorded.
; CHECK-LABEL: define void @data(
; CHECK: call void @consume(ptr %box){{$}}
define void @data(ptr %given) {
  %local = alloca ptr
  store ptr %given, ptr %local
  %box = load ptr, ptr %local
  %size = getelementptr %struct.box.7, ptr %box, i32 0, i32 0
  call void @consume(ptr %box)
  ret void
}

; CHECK: attributes #[[FIELD]] = { "mvx-slots"="M8 struct box" }
; CHECK: !mvx.slots = !{!0, !1}
; CHECK: !0 = !{!"Gtable", !"Fhandler"}
; CHECK: !1 = !{!"M8 struct box", !"Fhandler"}
