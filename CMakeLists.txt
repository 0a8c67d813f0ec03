cmake_minimum_required(VERSION 3.22)
project(stubscope VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Names for run-time generated code in perf, bpftrace, gdb and flame graphs")

option(BUILD_TESTING "Build the tests (needs cmocka and a C++ compiler)" OFF)
option(STUBSCOPE_BENCH "Build the benchmarks (needs their peers)" OFF)
option(STUBSCOPE_WERROR "Treat compiler warnings as errors" OFF)
set(STUBSCOPE_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize takes them")

include(GNUInstallDirs)
include(cmake/Compiler.cmake)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)

# Each folder depends only on those before it.
foreach(folder perfmap classfile stubgen base bpf jvmti v8 profile daemon cli systemd examples packaging)
  add_subdirectory(${folder})
endforeach()

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
if(STUBSCOPE_BENCH)
  add_subdirectory(bench)
endif()
