unit_test(feed SOURCES ../published/builders.c LIBRARIES stubscope_daemon)

add_executable(daemon-producer programs/producer.c)
target_link_libraries(daemon-producer PRIVATE stubgen perfmap Threads::Threads)

foreach(name stubs files collector containers access service)
  scenario(${name})
endforeach()
