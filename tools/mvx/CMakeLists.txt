file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(mvx ${sources})
# Of the front end it takes only the list reader, which needs no Clang.
target_link_libraries(mvx PRIVATE mvx-frontend)
target_precompile_headers(mvx PRIVATE
  <llvm/ADT/StringExtras.h> <llvm/Support/JSON.h> <llvm/Support/WithColor.h>)
set_target_properties(mvx PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${MVX_BIN_DIR})
