if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  return()
endif()

find_library(ASMJIT asmjit REQUIRED)
add_executable(stubgen_emit emit.c emit_asmjit.cpp)
target_link_libraries(stubgen_emit PRIVATE stubgen ${ASMJIT} m)

add_executable(stubgen_routines routines.c)
target_link_libraries(stubgen_routines PRIVATE stubgen m z)
