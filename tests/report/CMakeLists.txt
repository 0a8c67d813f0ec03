scenario(formats)
scenario(page)

add_executable(timed-recording timed_recording.c)
target_link_libraries(timed-recording PRIVATE stubscope_profile)
