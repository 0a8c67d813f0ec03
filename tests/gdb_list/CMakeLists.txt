add_executable(registering_jit programs/registering_jit.c)
add_library(registering_library MODULE programs/registering_jit.c)
target_link_libraries(registering_jit PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(registering_library PROPERTIES
  C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

add_executable(without_memory_reads ../record/programs/without_perf_events.c)
target_compile_definitions(without_memory_reads PRIVATE REFUSED_CALL=SYS_process_vm_readv REFUSAL=EPERM)

# They are the fuzzer's seeds too.
set(objects ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/jit-objects)
set(source ${CMAKE_CURRENT_SOURCE_DIR}/programs/compiled.c)
set(compile ${CMAKE_C_COMPILER} ${source} -O1 -fomit-frame-pointer -fno-stack-protector)
set(no_tables -fno-asynchronous-unwind-tables -fno-unwind-tables)
add_custom_command(
  OUTPUT ${objects}/relocatable ${objects}/debug_frame ${objects}/bare ${objects}/linked
  COMMAND ${CMAKE_COMMAND} -E make_directory ${objects}
  COMMAND ${compile} -g -c -o ${objects}/relocatable
  COMMAND ${compile} -gdwarf-4 -c ${no_tables} -o ${objects}/debug_frame
  COMMAND ${compile} -c ${no_tables} -o ${objects}/bare
  COMMAND ${compile} -shared -nostdlib -Wl,-z,noseparate-code,-z,norelro -o ${objects}/linked
  DEPENDS ${source})
add_custom_target(jit_objects ALL DEPENDS ${objects}/linked)
add_dependencies(fuzz-tests jit_objects)

unit_test(object LIBRARIES stubscope_profile)
target_compile_definitions(gdb_list.object PRIVATE OBJECTS="${objects}")
add_dependencies(gdb_list.object jit_objects)
scenario(own_jit)
fuzz_test(object SEEDS ${objects} LIBRARIES stubscope_profile)
