// The tags of locals and globals. Safe in a signal handler.

#include "runtime/host/GuardsVariables.h"
#include "runtime/host/Faults.h"
#include "runtime/host/GuardsHeap.h"
#include "runtime/host/Modules.h"

namespace mvx {
namespace {

struct ThreadStack {
  Range Bytes;
  /// No guard lies below this address.
  u64 Lowest = 0;
};

/// Fills a local's front guard. A stray write by the host fails the check.
struct LocalLabel {
  u64 Name;
  u64 Check;

  static u64 checkOf(u64 Name, u64 Address) { return ~(Name ^ Address); }
};
static_assert(sizeof(LocalLabel) == GuardSize);

} // namespace

static constinit thread_local ThreadStack Stack;

void adoptThreadStack(Range Bytes) {
  Stack.Lowest = Bytes.end();
  Stack.Bytes = Bytes;
}

bool isOnThreadStack(u64 Address) { return Stack.Bytes.contains(Address); }

void forgetStackGuards() {
  // In a library, the first use of a thread-local variable may call malloc.
  if (!(RaisedAlerts.load(std::memory_order_relaxed) & alert::Guards))
    return;
  clearTags(between(Stack.Lowest, Stack.Bytes.end()));
  Stack.Lowest = Stack.Bytes.end();
}

static Range footprintOf(Range Bytes) {
  return between(Bytes.Begin - GuardSize,
                 Bytes.end() + paddingBehind(Bytes.Size));
}

[[gnu::always_inline]] static void guardVariable(Range Bytes, u8 Front) {
  Range Footprint = footprintOf(Bytes);
  if (!fitsInPage(Footprint)) [[unlikely]] {
    fillTags({Footprint.Begin, GuardSize}, Front);
    return setTail(Bytes.end(), Footprint.end(), tag::VariableTail);
  }
  u8 *Tags = writableTags(Footprint.Begin);
  constexpr u64 GuardWords = GuardSize / WordSize;
  changeTags(Tags, GuardWords, 0, Front);
  changeTags(Tags + Footprint.Size / WordSize - GuardWords, GuardWords, 0,
             tag::VariableTail);
  Tags[GuardWords + Bytes.Size / WordSize] =
      tag::VariableTail | Bytes.Size % WordSize;
}

void guardLocal(Range Bytes, const char *Name) {
  u64 Front = Bytes.Begin - GuardSize;
  if (!Stack.Bytes.contains(footprintOf(Bytes)))
    return;
  Stack.Lowest = std::min(Stack.Lowest, Front);
  // A signal handler that jumps away must find the guards.
  std::atomic_signal_fence(std::memory_order_seq_cst);
  *toPointer<LocalLabel>(Front) = {
      toAddress(Name), LocalLabel::checkOf(toAddress(Name), Bytes.Begin)};
  guardVariable(Bytes, tag::LocalFront);
}

void unguardLocal(Range Bytes) {
  // All of it, in case it held a pool or a coroutine's stack.
  if (Range Footprint = footprintOf(Bytes); Stack.Bytes.contains(Footprint))
    changeTagsInline(Footprint, 0, 0);
  else
    clearTags(Footprint);
}

void guardGlobal(Range Bytes) { guardVariable(Bytes, tag::GlobalFront); }

void unguardGlobal(Range Bytes) { clearTags(footprintOf(Bytes)); }

static const char *nameOfLocal(u64 Address) {
  LocalLabel Label{};
  bool Intact = tryLoad(Address - GuardSize, Label.Name) &&
                tryLoad(Address - WordSize, Label.Check) &&
                Label.Check == LocalLabel::checkOf(Label.Name, Address);
  return Intact ? toPointer<char>(Label.Name) : nullptr;
}

std::optional<Object> variableAt(u64 Address) {
  u8 Front = tagAt(Address - WordSize);
  if ((Front != tag::LocalFront && Front != tag::GlobalFront) ||
      tagAt(Address - GuardSize) != Front)
    return std::nullopt;
  if (Front == tag::GlobalFront) {
    const GuardedGlobal *Global = guardedGlobalAt(Address);
    if (!Global)
      return std::nullopt;
    return Object{ObjectKind::Global, Global->bytes(),
                  footprintOf(Global->bytes()), false, Global->name()};
  }
  u64 Tail = firstTagged(between(Address, AddressLimit), tag::KindBits);
  if (tag::kind(tagAt(Tail)) != tag::VariableTail)
    return std::nullopt;
  Range Bytes = between(Address, Tail + tag::detail(tagAt(Tail)));
  return Object{ObjectKind::Local, Bytes, footprintOf(Bytes), false,
                nameOfLocal(Address)};
}

} // namespace mvx
