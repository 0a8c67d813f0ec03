add_library(unwind_fixture STATIC fixture.c)
target_link_libraries(unwind_fixture PUBLIC stubscope_profile)

set(no_tables -fno-asynchronous-unwind-tables -fno-unwind-tables -fno-exceptions)
set(flags_tables -O2 -fomit-frame-pointer)
set(flags_debug_frame -O2 -fomit-frame-pointer ${no_tables} -g)
set(flags_bare -O2 -fomit-frame-pointer ${no_tables} -g0)
set(flags_framed -O2 -fno-omit-frame-pointer ${no_tables} -g0)
set(flags_unoptimized -O0 ${no_tables} -g0)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  list(APPEND flags_tables -mbranch-protection=pac-ret)
  list(APPEND flags_framed -mbranch-protection=pac-ret)
endif()

unit_test(stepping LIBRARIES unwind_fixture ${CMAKE_DL_LIBS})
foreach(form tables debug_frame bare framed unoptimized)
  add_library(unwind_${form} MODULE programs/frames.c)
  target_compile_options(unwind_${form} PRIVATE ${flags_${form}} -fno-sanitize=all
                                                -fno-stack-protector -Wno-missing-prototypes)
  set_target_properties(unwind_${form} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  add_dependencies(unwind.stepping unwind_${form})
endforeach()
# Older linkers give each library an entry point, at whatever function comes first.
target_link_options(unwind_tables PRIVATE -Wl,-e,many_registers)
unit_test(rules LIBRARIES unwind_fixture symbolizer_naming perfmap)
unit_test(cfi LIBRARIES unwind_fixture)

set(flags_frame_pointers -O2 -fno-omit-frame-pointer)
foreach(form tables debug_frame frame_pointers)
  add_executable(native_${form} programs/native.c)
  target_compile_options(native_${form} PRIVATE ${flags_${form}} -fno-sanitize=all)
  target_link_libraries(native_${form} PRIVATE z Threads::Threads)
endforeach()
add_executable(frameless_jit programs/frameless_jit.c)
target_link_libraries(frameless_jit PRIVATE perfmap_static)
scenario(programs)

add_library(unwind_seed MODULE programs/frames.c)
set_target_properties(unwind_seed PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/seeds
  COMPILE_OPTIONS "-O2;-g0;-fno-sanitize=all;-fno-stack-protector;-Wno-missing-prototypes"
  LINK_OPTIONS "-s;-nostdlib;-Wl,-z,noseparate-code,-z,norelro")
add_dependencies(fuzz-tests unwind_seed)
fuzz_test(tables SEEDS ${CMAKE_CURRENT_BINARY_DIR}/seeds LIBRARIES unwind_fixture)
fuzz_test(rules LIBRARIES unwind_fixture)
fuzz_test(code LIBRARIES unwind_fixture)
fuzz_test(stack LIBRARIES unwind_fixture)
