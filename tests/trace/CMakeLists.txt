add_executable(trace-target programs/target.c)
target_link_libraries(trace-target PRIVATE perfmap PkgConfig::GLIB Threads::Threads)

add_library(trace_old_kernel MODULE programs/old_kernel.c)
target_link_libraries(trace_old_kernel PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(trace_old_kernel PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

if(TARGET stubscope-jvmti)
  set(programs ${CMAKE_CURRENT_SOURCE_DIR}/programs/Calls.java
               ${CMAKE_CURRENT_SOURCE_DIR}/programs/Shop.java
               ${PROJECT_SOURCE_DIR}/examples/java/Fib.java)
  set(classes ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/trace-classes)
  add_custom_command(OUTPUT ${classes}/Calls.class
    COMMAND ${JVMTI_INCLUDE_DIR}/../bin/javac -J-XX:TieredStopAtLevel=1 --release 8
            -Xlint:-options -d ${classes} ${programs}
    DEPENDS ${programs})
  add_custom_target(trace_classes ALL DEPENDS ${classes}/Calls.class)
endif()

foreach(name counts runtimes java examples)
  scenario(${name})
endforeach()
