// Builds an image for each variant from the instrumented compartment.

#ifndef MVX_TOOLS_LINK_IMAGES_H
#define MVX_TOOLS_LINK_IMAGES_H

#include "tools/link/SourceMap.h"

namespace mvx {

struct BuiltImage {
  std::string Bytes;
  std::vector<SourceRow> Rows;
  std::vector<std::pair<std::string, Range>> Functions;
};

struct BuiltImages {
  BuiltImage Variants[MaxVariants];
  SourceMap Sources;
};

llvm::Expected<BuiltImages> buildImages(llvm::StringRef Bitcode,
                                        const Linker &Tools);

} // namespace mvx

#endif
