if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
if(BUILD_TESTING OR STUBSCOPE_BENCH)
  enable_language(CXX)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

include_directories(${PROJECT_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE STUBSCOPE_VERSION="${PROJECT_VERSION}")

# Frame pointers let `perf record -g` walk from generated code through ours to main.
add_compile_options(
  -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -fstack-protector-strong
  -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wformat=2 -Wundef -Wvla
  -Wwrite-strings -Wimplicit-fallthrough
  "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>")
if(STUBSCOPE_WERROR)
  add_compile_options(-Werror)
endif()
if(STUBSCOPE_SANITIZE)
  add_compile_options(-fsanitize=${STUBSCOPE_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${STUBSCOPE_SANITIZE})
endif()

# run_path(TARGET [FOLDER...]) says where an installed target looks for libraries. It holds in the
# build too, where CMake would pad it with empty entries, which mean the working folder.
function(run_path target)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "${ARGN}" BUILD_WITH_INSTALL_RPATH ON)
endfunction()
# With this, a copy of bin/ and lib/, or an installed tree, runs anywhere with its own libraries.
file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set(PROGRAM_RUN_PATH $ORIGIN/${lib_from_bin} $ORIGIN/../lib)

# Adds every folder below the current one that has a CMakeLists.txt.
function(add_all_subdirectories)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list ${lists})
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()
