scenario(rewriter)
if(NOT TARGET stubscope-jvmti)
  return()
endif()

add_library(hooking_agent MODULE programs/hooking_agent.c)
target_link_libraries(hooking_agent PRIVATE jdk_headers classfile)
set_target_properties(hooking_agent PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

file(GLOB programs CONFIGURE_DEPENDS programs/*.java)
set(classes ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/classfile-classes)
add_custom_command(OUTPUT ${classes}/Shapes.class DEPENDS ${programs}
  COMMAND ${JVMTI_INCLUDE_DIR}/../bin/javac -J-XX:TieredStopAtLevel=1 --release 8
          -Xlint:-options -g -d ${classes} ${programs})
add_custom_target(classfile_classes ALL DEPENDS ${classes}/Shapes.class)

fuzz_test(rewriter SEEDS ${classes} LIBRARIES classfile)
add_dependencies(classfile.fuzz_rewriter classfile_classes)
