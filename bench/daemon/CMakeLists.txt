add_executable(daemon-load load.c)
target_link_libraries(daemon-load PRIVATE perfmap)
