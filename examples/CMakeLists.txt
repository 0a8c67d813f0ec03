install(DIRECTORY ./ DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples PATTERN CMakeLists.txt EXCLUDE)

if(NOT BUILD_TESTING OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  return()
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/example-bin)
find_package(asmjit REQUIRED)
find_package(xbyak REQUIRED)

add_executable(tiny_jit tiny_jit.c)
target_link_libraries(tiny_jit PRIVATE perfmap)
add_executable(asmjit_square asmjit_square.cpp)
target_link_libraries(asmjit_square PRIVATE perfmap asmjit::asmjit)
add_executable(xbyak_triangle xbyak_triangle.cpp)
target_link_libraries(xbyak_triangle PRIVATE perfmap xbyak::xbyak)

# The scenario that runs these two says if one is missing.
find_library(TCC_LIBRARY tcc)
if(TCC_LIBRARY)
  add_executable(tcc_jit tcc_jit.c)
  target_link_libraries(tcc_jit PRIVATE perfmap ${TCC_LIBRARY} ${CMAKE_DL_LIBS})
  target_compile_options(tcc_jit PRIVATE -U_GNU_SOURCE) # as a reader compiles it
endif()
find_path(LLVM_HEADERS llvm/ExecutionEngine/MCJIT.h HINTS /usr/lib/llvm-14/include)
find_library(LLVM_LIBRARY LLVM HINTS ${LLVM_HEADERS}/../lib)
if(LLVM_HEADERS AND LLVM_LIBRARY AND NOT CMAKE_CROSSCOMPILING)
  add_executable(llvm_jit llvm_jit.cpp)
  target_include_directories(llvm_jit SYSTEM PRIVATE ${LLVM_HEADERS})
  # Optimizing LLVM's headers takes long, and gains nothing.
  target_compile_options(llvm_jit PRIVATE -O0 -g0)
  target_link_libraries(llvm_jit PRIVATE perfmap ${LLVM_LIBRARY})
endif()
