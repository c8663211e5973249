# Linked into every protected module. It needs libc and the unwinder only.
file(GLOB sources CONFIGURE_DEPENDS *.cpp *.S)
add_library(mvx-host STATIC ${sources})
target_compile_options(mvx-host PRIVATE -O2 -g1 -fvisibility=hidden
  # An IFUNC resolver can call the runtime before the PLT is relocated.
  -fno-plt
  -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=
  $<$<COMPILE_LANGUAGE:CXX>:-fno-threadsafe-statics>)
set_target_properties(mvx-host PROPERTIES
  ARCHIVE_OUTPUT_DIRECTORY ${MVX_LIB_DIR})

set(monitor_blob ${PROJECT_BINARY_DIR}/monitor/monitor.bin)
add_dependencies(mvx-host mvx-monitor)
set_source_files_properties(MonitorBlob.S PROPERTIES
  COMPILE_DEFINITIONS MVX_MONITOR_BLOB="${monitor_blob}"
  OBJECT_DEPENDS ${monitor_blob})

# Interposes the allocator, so it is linked into executables only.
file(GLOB heap_sources CONFIGURE_DEPENDS heap/*.cpp)
add_library(mvx-heap STATIC ${heap_sources})
target_compile_options(mvx-heap PRIVATE -O2 -g1 -fvisibility=hidden -fno-plt
  -U_FORTIFY_SOURCE -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
set_target_properties(mvx-heap PROPERTIES
  ARCHIVE_OUTPUT_DIRECTORY ${MVX_LIB_DIR})
add_dependencies(mvx-host mvx-heap)
