# A user's project: it sees only what is installed.
cmake_minimum_required(VERSION 3.22)
project(outside C)
find_package(stubscope 0.1 REQUIRED)

foreach(library stubgen stubgen_static)
  add_executable(with_${library} user.c)
  target_link_libraries(with_${library} PRIVATE stubscope::${library})
endforeach()
