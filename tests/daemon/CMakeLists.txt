unit_test(event_stream SOURCES ../published/builders.c LIBRARIES stubscope_daemon)

add_executable(daemon-producer programs/producer.c)
target_link_libraries(daemon-producer PRIVATE stubgen perfmap Threads::Threads ${CMAKE_DL_LIBS})

foreach(name stubs files service)
  scenario(${name})
endforeach()
foreach(name collector containers access)
  scenario(${name} WAITS)
endforeach()
