if(TARGET jdk_headers)
  add_library(idle_agent MODULE idle_agent.c)
  target_link_libraries(idle_agent PRIVATE jdk_headers)
  set_target_properties(idle_agent PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endif()
