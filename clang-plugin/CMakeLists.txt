# One library serves -fplugin, -fpass-plugin and `opt -load-pass-plugin`.
#
# `opt` has none of Clang's symbols, and cannot load libclang-cpp either, whose
# command-line options clash with its own. So the references to Clang are made
# weak, and Registration.cpp leaves that code idle where they are null.
add_library(mvx-frontend STATIC
  Annotator.cpp Attributes.cpp List.cpp PointerLists.cpp Properties.cpp)
target_link_libraries(mvx-frontend PUBLIC mvx-llvm)
add_custom_command(TARGET mvx-frontend POST_BUILD VERBATIM
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/llvm-objcopy --wildcard
          --weaken-symbol=*5clang* $<TARGET_FILE:mvx-frontend>)

add_library(mvx-plugin MODULE
  Registration.cpp ${PROJECT_SOURCE_DIR}/llvm-passes/Plugin.cpp)
# A weak reference does not pull a member out of an archive.
target_link_libraries(mvx-plugin PRIVATE
  $<LINK_LIBRARY:WHOLE_ARCHIVE,mvx-frontend> mvx-passes)
set_target_properties(mvx-plugin PROPERTIES
  PREFIX "" OUTPUT_NAME MVXPlugin LIBRARY_OUTPUT_DIRECTORY ${MVX_LIB_DIR})
