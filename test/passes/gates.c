// The stub, handler and pointer list that each kind of type gives.
//
// RUN: %mvxcc -O1 -S -emit-llvm -fno-discard-value-names %s -o %t.ll
// RUN: FileCheck %s --check-prefix=SCALAR < %t.ll
// RUN: FileCheck %s --check-prefix=SMALL < %t.ll
// RUN: FileCheck %s --check-prefix=LARGE < %t.ll
// RUN: FileCheck %s --check-prefix=ARRAY < %t.ll
// RUN: FileCheck %s --check-prefix=NESTED < %t.ll
// RUN: FileCheck %s --check-prefix=OTHER --implicit-check-not='@plain.mvx' \
// RUN:   --implicit-check-not='@scalars.mvx.pointers' < %t.ll

#include <mvx.h>

typedef void (*callback)(void);

// SCALAR-LABEL: define internal void @scalars.mvx.handler(
// SCALAR:         [[NARROW:%.*]] = trunc i64 {{.*}} to i8
// SCALAR:         [[REAL:%.*]] = load double
// SCALAR:         [[TEXT:%.*]] = load ptr
// SCALAR:         [[RESULT:%.*]] = {{.*}}call {{.*}}i32 @scalars.mvx.body(i8 {{.*}}[[NARROW]], double {{.*}}[[REAL]], ptr {{.*}}[[TEXT]])
// SCALAR-NEXT:    [[WORD:%.*]] = zext i32 [[RESULT]] to i64
// SCALAR-NEXT:    store i64 [[WORD]], ptr %words
// SCALAR-LABEL: define dso_local {{.*}}i32 @scalars(
// SCALAR:         %words = alloca [3 x i64]
// SCALAR:         zext i8 %0 to i64
// SCALAR:         store double %1
// SCALAR:         store ptr %2
// SCALAR-NEXT:    call void @__mvx_enter(ptr @scalars.mvx.gate, ptr {{.*}}%words, ptr {{.*}}@scalars.mvx.handler, ptr null)
// SCALAR:         trunc i64 {{.*}} to i32
MVX_UNTRUSTED int scalars(char narrow, double real, const char *text) {
  return narrow + (int)real + *text;
}

// A small struct travels in registers, and so in words, both ways.
// SMALL-LABEL: define internal void @small.mvx.handler(
// SMALL:         [[PAIR:%.*]] = {{.*}}call { ptr, i64 } @small.mvx.body(ptr {{.*}}, i64 {{.*}})
// SMALL:         extractvalue { ptr, i64 } [[PAIR]], 0
// SMALL:         extractvalue { ptr, i64 } [[PAIR]], 1
// SMALL-LABEL: define dso_local { ptr, i64 } @small(
// SMALL:         %words = alloca [2 x i64]
struct small {
  callback done;
  long size;
};
MVX_UNTRUSTED struct small small(struct small given) {
  ++given.size;
  return given;
}

// A large one stays in the host's memory, where its callback needs a list.
// LARGE-LABEL: define internal void @large.mvx.handler(
// LARGE:         call void @large.mvx.body(ptr {{.*}}sret(%struct.large){{.*}}, ptr {{.*}}byval(%struct.large)
// LARGE-LABEL: define internal void @large.mvx.pointers(
// LARGE:         [[AT:%.*]] = getelementptr i8, ptr %words, i64 8
// LARGE:         [[OBJECT:%.*]] = load i64, ptr [[AT]]
// LARGE:         [[SLOT:%.*]] = add i64 [[OBJECT]], 32
// LARGE-NEXT:    @__mvx_list_slot(ptr %walk, i64 [[SLOT]])
// LARGE-NOT:     call {{.*}}@__mvx_list
// LARGE-LABEL: define dso_local void @large(
// LARGE:         @__mvx_enter(ptr @large.mvx.gate, {{.*}}@large.mvx.pointers)
struct large {
  long values[4];
  callback done;
};
MVX_UNTRUSTED struct large large(struct large given) {
  given.done();
  return given;
}

// ARRAY-LABEL: define internal void @array.mvx.pointers(
// ARRAY:         add i64 [[OBJECT:%.*]], 8
// ARRAY-NEXT:    @__mvx_list_slot
// ARRAY-NEXT:    add i64 [[OBJECT]], 16
// ARRAY-NEXT:    @__mvx_list_slot
// ARRAY-NEXT:    add i64 [[OBJECT]], 24
// ARRAY-NEXT:    @__mvx_list_slot
// ARRAY-NOT:     call {{.*}}@__mvx_list
// ARRAY-LABEL: define dso_local void @array(
struct table {
  int count;
  callback handlers[3];
};
MVX_UNTRUSTED void array(struct table *table) {
  table->handlers[table->count]();
}

// NESTED-LABEL: define internal void @nested.mvx.pointers(
// NESTED:         [[INNER:%.*]] = add i64 [[OBJECT:%.*]], 16
// NESTED-NEXT:    @__mvx_list_slot(ptr %walk, i64 [[INNER]])
// NESTED-NEXT:    [[EDGE:%.*]] = add i64 [[OBJECT]], 32
// NESTED-NEXT:    [[NEXT:%.*]] = {{.*}}@__mvx_list_follow(ptr %walk, i64 [[EDGE]])
// NESTED-NEXT:    icmp eq i64 [[NEXT]], 0
// NESTED:         [[SLOT:%.*]] = add i64 [[NEXT]], 32
// NESTED-NEXT:    @__mvx_list_slot(ptr %walk, i64 [[SLOT]])
// NESTED-NOT:     call {{.*}}@__mvx_list
// NESTED-LABEL: define dso_local void @nested(
struct outer {
  void *untyped;
  union {
    callback code;
    long number;
  } either;
  struct small inner;
  struct large *next;
};
MVX_UNTRUSTED void nested(struct outer *outer) { outer->next->done(); }

// Neither a gate nor a trusted function is inlined, and the rest is left alone.
// OTHER-LABEL: define dso_local {{.*}}i32 @plain(
// OTHER:         call {{.*}}i32 @scalars(
// OTHER:         call {{.*}}i32 @trusted(
MVX_TRUSTED int trusted(const int *value) { return *value; }
int plain(const int *value) {
  int first = scalars(1, 2, "");
  return first + trusted(value);
}
