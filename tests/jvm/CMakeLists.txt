if(TARGET stubscope-jvmti)
  # Too long for HotSpot to compile, so it stays interpreted without any flag.
  string(REPEAT "sum ^= count * 31;\n" 1500 padding)
  configure_file(programs/Huge.java.in Huge.java @ONLY)

  file(GLOB programs CONFIGURE_DEPENDS programs/*.java)
  set(classes ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/jvm-classes)
  add_custom_command(OUTPUT ${classes}/Work.class
    COMMAND ${JVMTI_INCLUDE_DIR}/../bin/javac -J-XX:TieredStopAtLevel=1 --release 8
            -Xlint:-options -encoding UTF-8 -d ${classes} ${programs} Huge.java
    DEPENDS ${programs} ${CMAKE_CURRENT_BINARY_DIR}/Huge.java)
  set(traced ${CMAKE_CURRENT_SOURCE_DIR}/programs/methods/Traced.java)
  add_custom_command(OUTPUT ${classes}/methods/Traced.class
    COMMAND ${JVMTI_INCLUDE_DIR}/../bin/javac -J-XX:TieredStopAtLevel=1 --release 11
            -encoding UTF-8 -d ${classes}/methods ${traced}
    DEPENDS ${traced})
  add_custom_target(jvm_classes ALL DEPENDS ${classes}/Work.class ${classes}/methods/Traced.class)

  add_library(jvm_hide_tables MODULE programs/hide_tables.c)
  target_link_libraries(jvm_hide_tables PRIVATE jdk_headers ${CMAKE_DL_LIBS})
  add_library(jvm_in_attach MODULE programs/in_attach.c)
  target_link_libraries(jvm_in_attach PRIVATE jdk_headers)
  add_library(jvm_graph_natives MODULE programs/graph_natives.c)
  target_link_libraries(jvm_graph_natives PRIVATE jdk_headers)
  set_target_properties(jvm_hide_tables jvm_in_attach jvm_graph_natives PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

  add_library(jvm_calls MODULE programs/calls.c)
  target_link_libraries(jvm_calls PRIVATE jdk_headers)

  # From an archive, the audit takes only the parts of the agent that it calls.
  add_library(agent_archive STATIC)
  target_link_libraries(agent_archive PUBLIC agent_objects)
  add_library(jvm_audit MODULE frames/audit.c frames/oracle.c)
  target_link_libraries(jvm_audit PRIVATE agent_archive ${ZYDIS})
  set_target_properties(jvm_calls jvm_audit PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

  unit_test(agent LIBRARIES agent_objects)
  unit_test(frames SOURCES frames/oracle.c LIBRARIES agent_objects ${ZYDIS})
  fuzz_test(frames LIBRARIES agent_objects)
endif()
foreach(name names attach detach sigquit record probes collectors interpreted stacks
        namesakes methods)
  scenario(${name})
endforeach()
