find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)
if(CMAKE_CROSSCOMPILING)
  add_compile_definitions(EMULATED)
endif()
add_custom_target(unit-tests)
add_custom_target(thread-tests)
add_custom_target(fuzz-tests)

# scripts/test gives ctest this many slots for each processor, and one more for a test that waits.
set(BUSY_SLOTS 3)

function(name_test_after_folder result name)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME area)
  set(${result} ${area}.${name} PARENT_SCOPE)
endfunction()

# unit_test(NAME [THREADS] [SOURCES file...] [LIBRARIES target...]) builds test_NAME.c.
# CI runs each under ASan and UBSan too, and those marked THREADS under ThreadSanitizer.
function(unit_test name)
  cmake_parse_arguments(ARG THREADS "" "SOURCES;LIBRARIES" ${ARGN})
  name_test_after_folder(test ${name})
  add_executable(${test} test_${name}.c ${ARG_SOURCES})
  target_link_libraries(${test} PRIVATE PkgConfig::CMOCKA Threads::Threads ${ARG_LIBRARIES})
  add_dependencies(unit-tests ${test})
  add_test(NAME ${test} COMMAND ${test})
  set_tests_properties(${test} PROPERTIES
    LABELS unit TIMEOUT 300 SKIP_RETURN_CODE 77 PROCESSORS ${BUSY_SLOTS})
  if(ARG_THREADS)
    add_dependencies(thread-tests ${test})
    set_property(TEST ${test} APPEND PROPERTY LABELS threads)
  endif()
endfunction()

# scenario(NAME [WAITS]) runs test_NAME.py. WAITS marks one that hardly uses a processor.
function(scenario name)
  cmake_parse_arguments(ARG WAITS "" "" ${ARGN})
  name_test_after_folder(test ${name})
  add_test(NAME ${test} COMMAND ${Python3_EXECUTABLE} -B ${PROJECT_SOURCE_DIR}/tests/support/run.py
           ${PROJECT_BINARY_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
  set_tests_properties(${test} PROPERTIES
    LABELS scenario TIMEOUT 300 SKIP_RETURN_CODE 77 PROCESSORS ${BUSY_SLOTS})
  if(ARG_WAITS)
    set_tests_properties(${test} PROPERTIES PROCESSORS 1)
  endif()
endfunction()

# fuzz_test(NAME [SEEDS folder] [LIBRARIES target...]) builds fuzz_NAME.c. Only a clang build
# with STUBSCOPE_SANITIZE naming fuzzer-no-link links and runs it; others just compile it.
function(fuzz_test name)
  cmake_parse_arguments(ARG "" SEEDS LIBRARIES ${ARGN})
  name_test_after_folder(test fuzz_${name})
  if(STUBSCOPE_SANITIZE MATCHES fuzzer-no-link)
    add_executable(${test} fuzz_${name}.c)
    target_link_options(${test} PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzz-tests ${test})
    set(corpus ${PROJECT_BINARY_DIR}/corpus/${test})
    file(MAKE_DIRECTORY ${corpus})
    add_test(NAME ${test} COMMAND ${test} -seed=1 -runs=20000 -max_total_time=1 -timeout=10
             ${corpus} ${ARG_SEEDS})
    set_tests_properties(${test} PROPERTIES LABELS fuzz PROCESSORS ${BUSY_SLOTS})
  else()
    add_library(${test} OBJECT fuzz_${name}.c)
  endif()
  target_link_libraries(${test} PRIVATE ${ARG_LIBRARIES})
endfunction()

if(CMAKE_C_COMPILER MATCHES musl-gcc$)
  include(support/musl_gcc.cmake)
endif()
if(STUBSCOPE_PROGRAMS)
  add_all_subdirectories()
else()
  find_library(ZYDIS Zydis)
  foreach(area perfmap object stubgen interpreter jvm)
    add_subdirectory(${area})
  endforeach()
endif()
