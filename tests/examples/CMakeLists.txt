if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  scenario(jits)
  scenario(compilers)
endif()
