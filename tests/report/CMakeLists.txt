scenario(formats)
scenario(page)

add_executable(timed-recording timed_recording.c)
target_link_libraries(timed-recording PRIVATE stubscope_profile)

unit_test(sources LIBRARIES stubscope_profile)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  unit_test(steps_back LIBRARIES stubscope_profile)
endif()
