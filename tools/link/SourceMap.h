// Maps places in the images to files and lines, so that a report needs no
// symboliser and survives `strip`.

#ifndef MVX_TOOLS_LINK_SOURCEMAP_H
#define MVX_TOOLS_LINK_SOURCEMAP_H

#include "runtime/protocol/Module.h"
#include "tools/link/Linker.h"

#include <map>

namespace mvx {

class SourceMap {
public:
  /// Reads an image's DWARF. The frames and strings are shared by all images.
  std::vector<SourceRow> add(const Linked &Image);

  std::vector<SourceFrame> Frames{SourceFrame{}};
  std::string Strings;

private:
  u32 stringFor(llvm::StringRef Text);
  u32 frameFor(const SourceFrame &Frame);

  llvm::StringMap<u32> KnownStrings;
  std::map<std::array<u32, 4>, u32> KnownFrames;
};

} // namespace mvx

#endif
