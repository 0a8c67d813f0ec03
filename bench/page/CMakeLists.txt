add_executable(page-recording recording.c)
target_link_libraries(page-recording PRIVATE stubscope_profile)
