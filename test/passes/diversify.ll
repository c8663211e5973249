; RUN: %opt -passes=mvx-labels,mvx-diversify -S %s > %t.0
; RUN: sed 's/"mvx-variant", i32 0/"mvx-variant", i32 1/' %s | %opt -passes=mvx-labels,mvx-diversify -S > %t.1
; RUN: FileCheck %s -DMASK=0 < %t.0
; RUN: FileCheck %s -DMASK=140737488355312 < %t.1
; RUN: not diff <(grep %%padding %t.0) <(grep %%padding %t.1)

; Labels are the same small numbers in every variant.
; CHECK: @labels = constant [2 x ptr] [ptr inttoptr (i64 1 to ptr), ptr inttoptr (i64 2 to ptr)]
; CHECK: @__mvx_mask = hidden constant i64 [[MASK]]
@labels = constant [2 x ptr] [ptr blockaddress(@jump, %one), ptr blockaddress(@jump, %two)]

; CHECK-LABEL: @jump(
; CHECK:         switch i64
; CHECK-NEXT:      i64 1, label %one
; CHECK-NEXT:      i64 2, label %two
; CHECK:       "frame-pointer"="all"
; CHECK-NOT:   sspstrong
define i32 @jump(ptr %to) sspstrong {
  indirectbr ptr %to, [label %one, label %two]
one:
  ret i32 1
two:
  ret i32 2
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"mvx-variant", i32 0}
