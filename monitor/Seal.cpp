// The seccomp filter of a follower process, compiled from a table of the calls
// that Carrier.h and Channel.h make.

#include "monitor/Seal.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/prctl.h>
#include <linux/seccomp.h>

namespace mvx {
namespace {

struct Demand {
  u8 Argument;
  u64 Value;
};

struct Permit {
  u32 Number;
  u8 DemandCount = 0;
  Demand Demands[3] = {};
};

constexpr u64 WindowFlags =
    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;

constexpr Permit Permits[] = {
    {SYS_futex, 1, {{1, FUTEX_WAIT}}},
    {SYS_futex, 1, {{1, FUTEX_WAKE}}},
    {SYS_mmap, 2, {{2, PROT_READ | PROT_WRITE}, {3, WindowFlags}}},
    {SYS_munmap, 1, {{1, ChunkSize}}},
    // A mapping that could grow would reach the next follower's channel.
    {SYS_mremap,
     3,
     {{1, ChunkSize}, {2, ChunkSize}, {3, MREMAP_MAYMOVE | MREMAP_FIXED}}},
    {SYS_madvise, 1, {{2, MADV_DONTNEED}}},
    {SYS_exit_group},
};

class Filter {
public:
  constexpr Filter() {
    for (const Permit &Permitted : Permits)
      allow(Permitted);
    add(BPF_RET | BPF_K, SECCOMP_RET_TRAP);
  }

  i64 install() const {
    const sock_fprog Program{Size, const_cast<sock_filter *>(Code)};
    return systemCall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &Program);
  }

private:
  constexpr void add(u16 Operation, u32 Operand, u8 SkipIfFalse = 0) {
    Code[Size++] = {Operation, 0, SkipIfFalse, Operand};
  }

  constexpr void allow(const Permit &Permitted) {
    // Two instructions for each 32 bits that are compared, then the verdict.
    unsigned NextPermit = Size + 2 * (2 + 2 * Permitted.DemandCount) + 1;
    auto Require = [&](u64 Offset, u64 Value) {
      add(BPF_LD | BPF_W | BPF_ABS, Offset);
      add(BPF_JMP | BPF_JEQ | BPF_K, Value, NextPermit - Size - 1);
    };
    Require(offsetof(seccomp_data, arch), AUDIT_ARCH_X86_64);
    Require(offsetof(seccomp_data, nr), Permitted.Number);
    for (unsigned I = 0; I < Permitted.DemandCount; ++I) {
      auto [Argument, Value] = Permitted.Demands[I];
      u64 Offset = offsetof(seccomp_data, args) + Argument * WordSize;
      Require(Offset, Value);
      Require(Offset + sizeof(u32), Value >> 32);
    }
    add(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  }

  sock_filter Code[96] = {};
  u16 Size = 0;
};

constexpr Filter FollowerFilter;

} // namespace

Refusal seal() {
  i64 Result = systemCall(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1);
  if (Result == 0)
    Result = FollowerFilter.install();
  return Refusal::of(StartStep::Seal, Result);
}

} // namespace mvx
