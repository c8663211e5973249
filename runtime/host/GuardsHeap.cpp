// The tags of heap blocks that are large, or that cross a page.

#include "runtime/host/GuardsHeap.h"

namespace mvx {

MVX_STATE HeapFacts TheHeap;

void guardLargeHeapBlock(Range Bytes, Range Footprint) {
  clearTags(Footprint);
  if (Footprint.Begin != Bytes.Begin)
    setTag(Footprint.Begin, tag::HeapFront);
  setTail(Bytes.end(), Footprint.end(), tag::HeapTail);
  *writableTags(Bytes.Begin) |= tag::HeapStart;
}

std::optional<Object> largeHeapBlockAt(u64 Address) {
  u64 Tail = Address;
  if (tag::kind(tagAt(Tail)) != tag::HeapTail) {
    Tail = firstHeapEdge(between(Tail + WordSize, AddressLimit));
    // Something was mapped over the tail.
    if (Tail == 0 || (tagAt(Tail) & tag::HeapStart))
      return std::nullopt;
  }
  u64 Limit = Tail + WordSize;
  while (tagAt(Limit) == tag::HeapTail)
    Limit += WordSize;
  u64 Front = tagAt(Address - WordSize) == tag::HeapFront ? WordSize : 0;
  return Object{
      ObjectKind::HeapBlock, between(Address, Tail + tag::detail(tagAt(Tail))),
      between(Address - Front, Limit), (tagAt(Address) & tag::Freed) != 0};
}

} // namespace mvx
