# The ptrace monitor, as bytes that run at any address. The host embeds them.
set(layout ${CMAKE_CURRENT_SOURCE_DIR}/Monitor.ld)
add_executable(mvx-monitor
  Detach.cpp Follower.cpp Main.cpp Seal.cpp Support.S Tracer.cpp)
target_link_libraries(mvx-monitor PRIVATE mvx-freestanding)
target_link_options(mvx-monitor PRIVATE -nostdlib -static-pie
  LINKER:--gc-sections,--build-id=none,--oformat=binary,-T,${layout})
set_target_properties(mvx-monitor PROPERTIES
  OUTPUT_NAME monitor.bin LINK_DEPENDS ${layout})
