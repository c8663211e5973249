# The driver runs for every compilation, so it links the little that it needs
# statically instead of loading libLLVM.
add_executable(mvx-driver CommandLine.cpp Driver.cpp Protection.cpp)
target_include_directories(mvx-driver SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_compile_definitions(mvx-driver PRIVATE
  $<TARGET_PROPERTY:mvx-llvm,INTERFACE_COMPILE_DEFINITIONS>)
target_compile_options(mvx-driver PRIVATE -O1)
foreach(library clangDriver LLVMOption LLVMTargetParser LLVMSupport LLVMDemangle)
  target_link_libraries(mvx-driver PRIVATE ${LLVM_LIBRARY_DIR}/lib${library}.a)
endforeach()
target_link_options(mvx-driver PRIVATE
  -static-libstdc++ -static-libgcc LINKER:--gc-sections,--as-needed)
set_target_properties(mvx-driver PROPERTIES
  OUTPUT_NAME mvx-clang RUNTIME_OUTPUT_DIRECTORY ${MVX_BIN_DIR})

# Copies and not symbolic links: the driver goes by its real name, which stays
# the same whatever links a user makes to it.
set(copies ${MVX_BIN_DIR}/mvx-clang++ ${MVX_LIBEXEC_DIR}/clang
           ${MVX_LIBEXEC_DIR}/clang++)
file(MAKE_DIRECTORY ${MVX_LIBEXEC_DIR})
foreach(copy IN LISTS copies)
  add_custom_command(TARGET mvx-driver POST_BUILD BYPRODUCTS ${copy}
    COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:mvx-driver> ${copy})
endforeach()

configure_file(hidden-inputs.inc ${MVX_LIB_DIR}/hidden-inputs.inc COPYONLY)
