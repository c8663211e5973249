# Linked into every protected module. It needs libc and the unwinder only.
file(GLOB sources CONFIGURE_DEPENDS *.cpp *.S)
add_library(mvx-host STATIC ${sources})
target_compile_options(mvx-host PRIVATE -O2 -g1 -fvisibility=hidden
  -ftls-model=initial-exec -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=
  $<$<COMPILE_LANGUAGE:CXX>:-fno-threadsafe-statics>)
set_target_properties(mvx-host PROPERTIES
  ARCHIVE_OUTPUT_DIRECTORY ${MVX_LIB_DIR})
