scenario(formats)
scenario(page)

add_executable(timed-recording timed_recording.c)
target_link_libraries(timed-recording PRIVATE stubscope_profile)
add_executable(noise-cases noise_cases.c)
target_link_libraries(noise-cases PRIVATE stubscope_profile)

scenario(lines)
unit_test(sources LIBRARIES stubscope_profile)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  unit_test(steps_back LIBRARIES stubscope_profile)
endif()

scenario(selection)
unit_test(pprof LIBRARIES stubscope_profile z)
fuzz_test(pprof SEEDS ${CMAKE_CURRENT_SOURCE_DIR}/seeds LIBRARIES stubscope_profile)
add_executable(report.divide programs/divide.c)
target_compile_options(report.divide PRIVATE -O2 -g -fno-sanitize=all)
