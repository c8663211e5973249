// Annotations that belong to other tools stay.
// RUN: %mvxcc %unoptimised %s | %lower \
// RUN:   | FileCheck %s --implicit-check-not='c"mvx-'

// CHECK: @llvm.global.annotations = appending global [1 x {{.*}} ptr @gate,
// CHECK: define {{.*}} @gate(ptr noundef "mvx-pointers"="0"
// CHECK: call void @llvm.var.annotation
// CHECK-NOT: call void @llvm.var.annotation
__attribute__((mvx_untrusted, annotate("theirs"))) void
gate(__attribute__((annotate("theirs"))) void (**Slot)(void)) {}
