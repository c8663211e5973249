// Reads a loaded module's program headers, relocations and unwind table.

#ifndef MVX_RUNTIME_HOST_MODULELAYOUT_H
#define MVX_RUNTIME_HOST_MODULELAYOUT_H

#include "runtime/protocol/Basics.h"

#include <link.h>
#include <span>

namespace mvx {

/// A few ranges, without the heap.
template <unsigned Capacity> class RangeList {
public:
  /// Returns false if there is no room.
  bool add(Range New) {
    if (New.Size == 0)
      return true;
    if (Count == Capacity)
      return false;
    Ranges[Count++] = New;
    return true;
  }
  bool overlaps(Range Bytes) const {
    for (Range Each : *this)
      if (Each.overlaps(Bytes))
        return true;
    return false;
  }
  const Range *begin() const { return Ranges; }
  const Range *end() const { return Ranges + Count; }

private:
  unsigned Count = 0;
  Range Ranges[Capacity];
};

class ModuleLayout {
public:
  explicit ModuleLayout(const dl_phdr_info &Info);

  /// Whether \p Info is this module still, and not another in its place.
  bool describes(const dl_phdr_info &Info) const;

  /// From the first segment to the end of the last.
  Range span() const { return Span; }
  const RangeList<8> &code() const { return Code; }
  /// Read-only memory and GOTs.
  const RangeList<24> &readOnly() const { return ReadOnly; }

  /// \p Address lies in code().
  bool startsFunction(u64 Address) const;

  /// Calls \p Visit with each word, outside the GOTs, that the loader sets.
  void eachRelocatedSlot(void (*Visit)(u64 Slot)) const;

private:
  /// A row of .eh_frame_hdr. Both are offsets from that section.
  struct UnwindRow {
    i32 Function;
    i32 Description;
  };

  void readUnwindTable(u64 Header);
  Range functionOf(const UnwindRow &Row) const;
  Range codeIn(const Elf64_Phdr &Segment) const;
  u64 dynamicValue(i64 Tag) const;
  u64 dynamicAddress(i64 Tag) const;
  template <typename T> std::span<const T> table(i64 Tag, i64 SizeTag) const;
  Range dataGot() const;
  Range pltGot() const;

  u64 Base;
  u64 Digest;
  Range Span;
  RangeList<8> Code;
  RangeList<24> ReadOnly;
  const Elf64_Dyn *Dynamic = nullptr;
  u64 UnwindHeader = 0;
  std::span<const UnwindRow> UnwindRows;
};

} // namespace mvx

#endif
