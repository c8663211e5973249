// RUN: %mvxcc -O0 %unoptimised %s | %lower | FileCheck %s
// RUN: %mvxcc -O2 %unoptimised %s | %lower | FileCheck %s

#include <mvx.h>

typedef void (*Code)(void);
struct Ops {
  Code Open;
  long Flags;
  Code Close;
};
struct Stream {
  long Size;
  Code Allocate;
  char *Data;
  struct Ops *Ops;
};

// CHECK-LABEL: @scalars(
// CHECK-NOT: mvx-pointers
MVX_UNTRUSTED void scalars(int A, char *B, Code C) {}

struct Opaque;
union Either {
  Code Function;
  struct Ops *Ops;
};
// CHECK-LABEL: @unproven(
// CHECK-NOT: mvx-pointers
MVX_UNTRUSTED void unproven(void *A, struct Opaque *B, union Either *C) {}

// CHECK-LABEL: @not_a_gate(
// CHECK-NOT: mvx-pointers
void not_a_gate(struct Stream *S) {}

// CHECK-LABEL: @nested(
// CHECK-SAME: i32 noundef %{{.*}}, ptr noundef "mvx-pointers"="8,24>(0,16)" %
MVX_UNTRUSTED void nested(int A, struct Stream *S) {}

struct Arrays {
  Code Table[2];
  struct Ops Inner[2];
};
// CHECK-LABEL: @arrays(
// CHECK-SAME: "mvx-pointers"="0,8,16,32,40,56"
MVX_UNTRUSTED void arrays(struct Arrays *A) {}

// CHECK-LABEL: @in_memory(
// CHECK-SAME: sret(%struct.Ops) align 8 %{{.*}}, {{.*}}byval{{.*}} "mvx-pointers"="8,24>(0,16)"
MVX_UNTRUSTED struct Ops in_memory(struct Stream S) { return *S.Ops; }

struct Pair {
  Code Function;
  struct Ops *Ops;
};
// CHECK-LABEL: @in_registers(
// CHECK-SAME: ptr %{{[^,]*}}, ptr "mvx-pointers"="0,16" %
MVX_UNTRUSTED void in_registers(struct Pair P) {}

struct Chain {
  Code Visit;
  struct Chain *Next;
};
// CHECK-LABEL: @three_deep(
// CHECK-SAME: "mvx-pointers"="0,8>(0,8>(0))"
MVX_UNTRUSTED void three_deep(struct Chain *C) {}

// CHECK-LABEL: @too_deep(
// CHECK-SAME: ptr noundef "mvx-pointers"="0>(0>(0))" %{{.*}}, ptr noundef %
MVX_UNTRUSTED void too_deep(Code ***Near, Code ****Far) {}

// The 64 items go to the nearest slots of all parameters, and a pointer is not
// listed once there is no room for a slot behind it.
struct Wide {
  struct Ops *Ops;
  Code Table[61];
};
// CHECK-LABEL: @nearest_first(
// CHECK-SAME: "mvx-pointers"="8,16,{{[0-9,]*}},488" %{{.*}}"mvx-pointers"="0,16"
MVX_UNTRUSTED void nearest_first(struct Wide *W, struct Ops *O) {}

// CHECK-LABEL: @huge(
// CHECK-SAME: "mvx-pointers"="0,{{[0-9,]*}},504"
MVX_UNTRUSTED void huge(Code (*Table)[100000][100000]) {}
