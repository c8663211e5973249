// The blocks of declared allocators, for the queries in Guards.cpp.

#ifndef MVX_RUNTIME_HOST_GUARDSPOOLS_H
#define MVX_RUNTIME_HOST_GUARDSPOOLS_H

#include "runtime/host/Guards.h"

namespace mvx {

std::optional<Object> poolBlockAt(u64 Address);
void setPoolBlockFreed(const Object &Block, bool Freed);

} // namespace mvx

#endif
