add_executable(text_spin programs/spin.c)

unit_test(readers LIBRARIES stubscope_profile)
scenario(inputs)
scenario(layouts)
scenario(real_tools)
foreach(format perf_script folded bpftrace bcc)
  fuzz_test(${format} SEEDS ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${format} LIBRARIES stubscope_profile)
endforeach()
