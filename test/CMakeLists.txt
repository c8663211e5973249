find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_file(MVX_LIT lit.py REQUIRED NO_DEFAULT_PATH
          PATHS ${LLVM_TOOLS_BINARY_DIR}/../build/utils/lit)

configure_file(support/mvx-lit.in ${MVX_BIN_DIR}/mvx-lit @ONLY)

# A custom target cannot depend on `all`, so it builds it.
add_custom_target(check
  COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR}
  COMMAND ${MVX_BIN_DIR}/mvx-lit -sv ${CMAKE_CURRENT_SOURCE_DIR}
  USES_TERMINAL)
