pkg_check_modules(PROFILE_LIBRARIES REQUIRED IMPORTED_TARGET libelf libdw libzstd zlib)
find_library(IBERTY iberty REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(stubscope_profile STATIC ${sources})
target_link_libraries(stubscope_profile
  PUBLIC stubscope_base
  PRIVATE PkgConfig::PROFILE_LIBRARIES PkgConfig::JANSSON ${IBERTY} stubscope_attach)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  find_library(ZYDIS Zydis REQUIRED)
  target_link_libraries(stubscope_profile PRIVATE ${ZYDIS})
  set_source_files_properties(unwind/aarch64.c PROPERTIES HEADER_FILE_ONLY ON)
else()
  set_source_files_properties(unwind/x86_64.c PROPERTIES HEADER_FILE_ONLY ON)
endif()

# What runtimes load to publish their code.
file(GLOB_RECURSE preloads CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/runtimes/preload
     runtimes/preload/*)
foreach(file ${preloads})
  configure_file(runtimes/preload/${file} ${PROJECT_BINARY_DIR}/lib/stubscope/${file} COPYONLY)
endforeach()
install(DIRECTORY runtimes/preload/ DESTINATION ${CMAKE_INSTALL_LIBDIR}/stubscope)

add_all_subdirectories()
