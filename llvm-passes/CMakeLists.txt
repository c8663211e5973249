file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/Plugin\\.cpp$")
add_library(mvx-passes STATIC ${sources})
target_link_libraries(mvx-passes PUBLIC mvx-llvm)
target_precompile_headers(mvx-passes PRIVATE
  <llvm/IR/IRBuilder.h> <llvm/IR/InstIterator.h> <llvm/IR/IntrinsicInst.h>
  <llvm/IR/Module.h> <llvm/IR/PassManager.h>
  <llvm/Transforms/Utils/BasicBlockUtils.h>)
