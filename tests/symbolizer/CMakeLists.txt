add_library(symbolizer_naming STATIC naming.c)
target_link_libraries(symbolizer_naming PUBLIC published_builders PkgConfig::CMOCKA)
add_executable(symbolizer_native programs/native.cpp)
add_executable(symbolizer_jit programs/jit.c)
target_link_libraries(symbolizer_jit PRIVATE perfmap)
add_executable(print_frames programs/print_frames.c)
target_link_libraries(print_frames PRIVATE stubscope_profile)

unit_test(generated LIBRARIES symbolizer_naming)
unit_test(native LIBRARIES symbolizer_naming)
unit_test(own_files LIBRARIES symbolizer_naming perfmap)
unit_test(stacks LIBRARIES symbolizer_naming perfmap)
scenario(binaries)
scenario(inlined)
scenario(processes)

# The fuzzer starts from a real, small library, with each form of debug information.
foreach(form g0 gdwarf-4 gdwarf-5 gz)
  add_library(symbolizer_seed_${form} MODULE programs/seed.c)
  set_target_properties(symbolizer_seed_${form} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/seeds
    COMPILE_OPTIONS "-g;-${form};-fno-sanitize=all"
    LINK_OPTIONS "-${form};-nostdlib;-Wl,--build-id,-z,noseparate-code,-z,norelro")
  add_dependencies(fuzz-tests symbolizer_seed_${form})
endforeach()
fuzz_test(elf SEEDS ${CMAKE_CURRENT_BINARY_DIR}/seeds LIBRARIES published_builders)
fuzz_test(kallsyms SEEDS ${CMAKE_CURRENT_SOURCE_DIR}/seeds/kallsyms LIBRARIES stubscope_profile)
