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
  add_custom_target(jvm_classes ALL DEPENDS ${classes}/Work.class)

  add_library(jvm_hide_tables MODULE programs/hide_tables.c)
  target_link_libraries(jvm_hide_tables PRIVATE jdk_headers ${CMAKE_DL_LIBS})
  add_library(jvm_graph_natives MODULE programs/graph_natives.c)
  target_link_libraries(jvm_graph_natives PRIVATE jdk_headers)
  set_target_properties(jvm_hide_tables jvm_graph_natives PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

  unit_test(agent LIBRARIES agent_objects)
endif()
foreach(name names attach sigquit record probes collectors interpreted call_graphs)
  scenario(${name})
endforeach()
