# sample.c as this build's compiler writes it. The objects are the fuzzer's seeds too.
set(objects ${CMAKE_CURRENT_BINARY_DIR}/objects)
file(MAKE_DIRECTORY ${objects})
function(sample_object name)
  add_custom_command(OUTPUT ${objects}/${name}.o DEPENDS sample.c sample.h
    COMMAND ${CMAKE_C_COMPILER} -O2 -fPIC -I${PROJECT_SOURCE_DIR} ${ARGN}
            -c ${CMAKE_CURRENT_SOURCE_DIR}/sample.c -o ${objects}/${name}.o)
  set(sample_objects ${sample_objects} ${objects}/${name}.o PARENT_SCOPE)
endfunction()
sample_object(dwarf5 -gdwarf-5 -fexceptions)
sample_object(sections -gdwarf-4 -ffunction-sections -fno-asynchronous-unwind-tables -fno-unwind-tables)
string(REPEAT n 17000 long_name)
sample_object(long_name -O1 -ffunction-sections -Dsample_guarded=${long_name})
add_custom_target(sample_objects DEPENDS ${sample_objects})

set_source_files_properties(sample.c PROPERTIES COMPILE_OPTIONS -fexceptions)
unit_test(publish
  SOURCES sample.c ../perfmap/fixture.c ../perfmap/readers.c ../perfmap/thrower.cpp
  LIBRARIES perfmap_test_code)
target_compile_definitions(object.publish PRIVATE OBJECTS="${objects}")
fuzz_test(object SEEDS ${objects} LIBRARIES perfmap_static)
add_dependencies(object.publish sample_objects)
add_dependencies(object.fuzz_object sample_objects)

add_executable(object_frames frames.c)
target_link_libraries(object_frames PRIVATE perfmap_static)
scenario(symbolizer)
