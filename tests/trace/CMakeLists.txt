add_executable(trace-target programs/target.c)
target_link_libraries(trace-target PRIVATE perfmap PkgConfig::GLIB Threads::Threads)

add_library(trace_old_kernel MODULE programs/old_kernel.c)
target_link_libraries(trace_old_kernel PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(trace_old_kernel PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

foreach(name counts)
  scenario(${name})
endforeach()
