# What the link step puts into every image.
add_library(mvx-variant STATIC
  Bytes.cpp Calls.cpp Frames.cpp Gate.cpp Lines.cpp Start.S Stream.cpp Strings.cpp)
target_link_libraries(mvx-variant PRIVATE mvx-freestanding)
# The segment starts at offset 0, and reports walk every frame.
target_compile_options(mvx-variant PRIVATE
  -fno-delete-null-pointer-checks -fno-strict-aliasing)
set_target_properties(mvx-variant PROPERTIES
  ARCHIVE_OUTPUT_DIRECTORY ${MVX_LIB_DIR})

add_library(mvx-local OBJECT local/Library.c)
target_compile_options(mvx-local PRIVATE -O2 -fno-builtin -emit-llvm)
add_custom_command(OUTPUT ${MVX_LIB_DIR}/local.bc
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_OBJECTS:mvx-local>
          ${MVX_LIB_DIR}/local.bc
  DEPENDS mvx-local $<TARGET_OBJECTS:mvx-local>)
add_custom_target(mvx-local-bitcode ALL DEPENDS ${MVX_LIB_DIR}/local.bc)

configure_file(image.ld ${MVX_LIB_DIR}/image.ld COPYONLY)
