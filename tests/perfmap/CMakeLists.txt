add_library(perfmap_test_code OBJECT code.c)
target_link_libraries(perfmap_test_code PUBLIC perfmap_static)

unit_test(library
  SOURCES fixture.c readers.c cache.c disk.c files.c forks.c journal.c map_lines.c random_sets.c
          unwinding.c thrower.cpp
  LIBRARIES perfmap_test_code)
unit_test(threads THREADS SOURCES fixture.c readers.c LIBRARIES perfmap_test_code)
unit_test(adoption SOURCES fixture.c readers.c LIBRARIES perfmap_test_code)
fuzz_test(details SEEDS ${CMAKE_CURRENT_SOURCE_DIR}/seeds LIBRARIES perfmap_static)

# The programs that scenarios put under the real tools. All but the first also link another JIT
# or another unwinder.
add_library(perfmap_guest_modes OBJECT guest/main.c guest/profiled.c guest/probed.c guest/storm.c)
target_include_directories(perfmap_guest_modes PRIVATE ${PROJECT_SOURCE_DIR}/perfmap/include)
add_library(perfmap_other_jit OBJECT guest/other_jit.c)
function(guest name)
  add_executable(${name} $<TARGET_OBJECTS:perfmap_guest_modes> $<TARGET_OBJECTS:perfmap_test_code>)
  target_link_libraries(${name} PRIVATE ${ARGN})
endfunction()
guest(perfmap_guest perfmap)
guest(perfmap_guest_shared_beside_jit perfmap perfmap_other_jit)
guest(perfmap_guest_static_beside_jit perfmap_static perfmap_other_jit)
find_library(LLVM_UNWINDER libunwind.so.1)
if(LLVM_UNWINDER)
  guest(perfmap_guest_llvm_unwinder perfmap ${LLVM_UNWINDER})
endif()
find_library(NONGNU_UNWINDER libunwind.so.8)
# Each unwinder comes before libgcc, and so throws the program's exceptions.
foreach(unwinder LLVM NONGNU)
  if(${unwinder}_UNWINDER AND STUBSCOPE_PROGRAMS AND NOT STUBSCOPE_SANITIZE
     AND NOT CMAKE_CROSSCOMPILING)
    string(TOLOWER ${unwinder} name)
    unit_test(${name}_unwinder SOURCES fixture.c readers.c unwinding.c thrower.cpp
              LIBRARIES perfmap_test_code -Wl,--no-as-needed ${${unwinder}_UNWINDER})
  endif()
endforeach()
add_library(perfmap_preload MODULE guest/preload.c)
target_link_libraries(perfmap_preload PRIVATE perfmap)
set_target_properties(perfmap_preload PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

scenario(perf)
scenario(probes WAITS)
scenario(gdb)
scenario(guest)
scenario(hosts)
