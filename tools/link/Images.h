// Builds an image for each variant from the instrumented compartment.

#ifndef MVX_TOOLS_LINK_IMAGES_H
#define MVX_TOOLS_LINK_IMAGES_H

#include "tools/link/SourceMap.h"

namespace mvx {

struct BuiltImages {
  std::string Bytes[MaxVariants];
  std::vector<SourceRow> Rows[MaxVariants];
  SourceMap Sources;
};

llvm::Expected<BuiltImages> buildImages(llvm::StringRef Bitcode,
                                        const Linker &Tools);

} // namespace mvx

#endif
