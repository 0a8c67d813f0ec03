cmake_minimum_required(VERSION 3.22)
project(stubscope VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Names for run-time generated code in perf, bpftrace, gdb and flame graphs")

option(STUBSCOPE_PROGRAMS "Build the programs; the libraries and agents need libc alone" ON)
option(BUILD_TESTING "Build the tests (needs cmocka and a C++ compiler)" OFF)
option(STUBSCOPE_BENCH "Build the benchmarks (needs their peers)" OFF)
option(STUBSCOPE_WERROR "Treat compiler warnings as errors" OFF)
set(STUBSCOPE_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize takes them")

include(GNUInstallDirs)
include(cmake/Compiler.cmake)
find_package(Threads REQUIRED)

# Each folder depends only on those before it.
set(folders cmake/old_glibc perfmap classfile stubgen jvmti v8)
if(STUBSCOPE_PROGRAMS)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0)
  pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
  list(APPEND folders base bpf jvmti/attach profile daemon cli systemd examples)
endif()
foreach(folder ${folders} packaging)
  add_subdirectory(${folder})
endforeach()

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
if(STUBSCOPE_BENCH)
  add_subdirectory(bench)
endif()
