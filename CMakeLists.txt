cmake_minimum_required(VERSION 3.25)

# The plugin loads into Clang 19, and the runtime uses its extensions.
set(CMAKE_C_COMPILER clang-19 CACHE STRING "C compiler")
set(CMAKE_CXX_COMPILER clang++-19 CACHE STRING "C++ compiler")
project(PMVX VERSION 0.1.0 LANGUAGES C CXX ASM)

find_package(LLVM 19.1 REQUIRED CONFIG HINTS /usr/lib/llvm-19/lib/cmake/llvm)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Werror
                    "$<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions;-fno-rtti>")
add_link_options(-fuse-ld=lld)
include_directories(${PROJECT_SOURCE_DIR})

# The tools find each other relative to their own place.
set(MVX_BIN_DIR ${PROJECT_BINARY_DIR}/bin)
set(MVX_LIBEXEC_DIR ${PROJECT_BINARY_DIR}/libexec/mvx)
set(MVX_LIB_DIR ${PROJECT_BINARY_DIR}/lib/mvx)

# Code that uses LLVM. Its time is spent inside libLLVM, so -O1 costs nothing.
add_library(mvx-llvm INTERFACE)
target_include_directories(mvx-llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_compile_definitions(mvx-llvm INTERFACE NDEBUG
  MVX_VERSION="${PROJECT_VERSION}" MVX_LLVM_BIN_DIR="${LLVM_TOOLS_BINARY_DIR}")
target_compile_options(mvx-llvm INTERFACE -O1)
target_link_libraries(mvx-llvm INTERFACE LLVM)

# Code that runs with no C library: variant images and the ptrace monitor.
add_library(mvx-freestanding INTERFACE)
target_compile_options(mvx-freestanding INTERFACE
  -O2 -ffreestanding -fvisibility=hidden -fno-stack-protector
  -fno-asynchronous-unwind-tables -fno-omit-frame-pointer -ffunction-sections)

foreach(folder annotations llvm-passes clang-plugin runtime/variant monitor
               runtime/host tools/driver tools/link tools/mvx test)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
