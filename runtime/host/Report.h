// Divergences. A report shows no memory contents, and no absolute address
// unless the options ask for it.

#ifndef MVX_RUNTIME_HOST_REPORT_H
#define MVX_RUNTIME_HOST_REPORT_H

#include "runtime/host/Guards.h"
#include "runtime/protocol/Module.h"
#include "runtime/protocol/Records.h"

#include <span>

namespace mvx {

enum class Divergence : u8 {
#define MVX_DIVERGENCE(NAME, ...) NAME,
#include "runtime/protocol/Divergences.def"
};

Divergence divergenceOf(FaultKind Kind);

/// What went wrong, and where.
struct Finding {
  Divergence Kind;
  u64 Address = 0;
  /// The leader's first write to the line at Address, if that is the cause.
  u32 WritePlace = 0;
  /// Whose position tells the most.
  unsigned Variant = 0;
  /// Address lies in it, or in its guards.
  std::optional<Object> Near = {};
};

/// For a gate that has \p Wrote or read the poisoned byte at \p Address.
Finding poisonedAccess(u64 Address, bool Wrote);

enum class Sequel : u8 { Abort, Undo, GoOn };

/// \p Traces has one backtrace for each variant. Reports after which the
/// process goes on are rate-limited.
void reportDivergence(const Finding &Found, const Gate &Entered,
                      std::span<const Backtrace> Traces, Sequel Next);

u64 divergenceCount();
void forgetDivergences();

/// Remembers which gate committed \p Value, in case the host comes to refuse
/// it.
void noteOrigin(u64 Value, const Gate &Entered, u32 WritePlace);
void forgetOrigins();

} // namespace mvx

#endif
