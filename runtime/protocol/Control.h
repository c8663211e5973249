// The block through which a variant and its carrier take turns. The carrier
// is whoever runs the variant: the host, or a follower process.
//
// The block lies at the top of the variant's stack. While a variant waits for
// an opaque call-out, the bytes from its saved stack pointer to the end of the
// block are its whole state: copied to the same address, it runs elsewhere.

#ifndef MVX_RUNTIME_PROTOCOL_CONTROL_H
#define MVX_RUNTIME_PROTOCOL_CONTROL_H

#include "runtime/protocol/Frames.h"
#include "runtime/protocol/Records.h"

namespace mvx {

constexpr u64 VariantStackSize = 4 * ChunkSize;

/// A suspended coroutine.
struct Context {
  u64 StackPointer;
  u64 FramePointer;
  u64 Resume;
};

/// Saves the running coroutine in \p From and continues \p To. It jumps, since
/// a return would be mispredicted.
[[gnu::always_inline]] inline void switchContext(Context &From, Context &To) {
  Context *Save = &From;
  Context *Load = &To;
  asm volatile("leaq 1f(%%rip), %%rax\n"
               "movq %%rsp, (%0)\n"
               "movq %%rbp, 8(%0)\n"
               "movq %%rax, 16(%0)\n"
               "movq (%1), %%rsp\n"
               "movq 8(%1), %%rbp\n"
               "jmpq *16(%1)\n"
               "1:"
               : "+D"(Save), "+S"(Load)
               :
               : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12",
                 "r13", "r14", "r15", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4",
                 "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11",
                 "xmm12", "xmm13", "xmm14", "xmm15", "memory", "cc");
}

/// Why a variant gave way.
enum class Yield : u32 {
  Starved, ///< It needs more records. Bytes before Next can be discarded.
  Asking,  ///< Pending is for the host.
  Mapping, ///< It needs the chunk at offset WantedChunk.
};

/// Where a setjmp of the compartment returns.
struct JumpPoint {
  u64 Registers[8];
  u64 Buffer;
  u64 DataStackPointer;
  const FrameRecord *Frames;
};

constexpr unsigned MaxJumpPoints = 4096;

struct alignas(64) Control {
  Context Variant;
  Context Carrier;

  // Written by the carrier.
  const u8 *Next; ///< Records; 8-aligned. The variant advances it.
  const u8 *End;
  u64 Base; ///< Of the segment. It can move whenever a chunk is mapped.

  // Written by the variant.
  Yield Why;
  u32 JumpCount;
  u64 WantedChunk;
  ThreadState Thread;
  Range DataStack;
  u64 CommittedStackPointer; ///< The host holds nothing live below it.
  bool Undoable;             ///< The gate recovers, and has not committed yet.
  /// The sources of the latest copies, for a report to look for an over-read.
  Range Copied[4];
  u64 CopyCount;
  Request Pending;
  JumpPoint Jumps[MaxJumpPoints];
};

} // namespace mvx

#endif
