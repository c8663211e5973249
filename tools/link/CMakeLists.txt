execute_process(
  COMMAND ${CMAKE_C_COMPILER} --rtlib=compiler-rt --print-libgcc-file-name
  OUTPUT_VARIABLE builtins OUTPUT_STRIP_TRAILING_WHITESPACE)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(mvx-ld ${sources})
target_link_libraries(mvx-ld PRIVATE mvx-passes)
target_compile_definitions(mvx-ld PRIVATE MVX_BUILTINS="${builtins}")
target_precompile_headers(mvx-ld PRIVATE
  <llvm/IR/IRBuilder.h> <llvm/IR/IntrinsicInst.h> <llvm/IR/Module.h>
  <llvm/IR/PassManager.h> <llvm/Object/ELFObjectFile.h>)
set_target_properties(mvx-ld PROPERTIES
  OUTPUT_NAME ld RUNTIME_OUTPUT_DIRECTORY ${MVX_LIBEXEC_DIR})
add_dependencies(mvx-ld mvx-host mvx-variant mvx-local-bitcode)

configure_file(discard.ld ${MVX_LIB_DIR}/discard.ld COPYONLY)
