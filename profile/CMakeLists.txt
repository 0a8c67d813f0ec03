pkg_check_modules(PROFILE_LIBRARIES REQUIRED IMPORTED_TARGET
                  libdeflate libelf libdw libsystemd libzstd minizip zlib)
pkg_check_modules(CURL REQUIRED libcurl>=7.87) # its headers alone: --push loads it
find_library(IBERTY iberty REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(stubscope_profile STATIC ${sources})
target_link_libraries(stubscope_profile
  PUBLIC stubscope_base
  PRIVATE PkgConfig::PROFILE_LIBRARIES PkgConfig::JANSSON ${IBERTY} stubscope_attach stubscope_bpf)
target_include_directories(stubscope_profile PUBLIC ../stubgen/include PRIVATE ${CURL_INCLUDE_DIRS})
# A build has one decoder, its own processor's. No one library serves both: Zydis is for x86 alone,
# and Capstone 4 cannot decode the GFNI, VPCLMULQDQ and some AVX-512 forms of the CRC routines.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  find_library(ZYDIS Zydis REQUIRED)
  target_link_libraries(stubscope_profile PRIVATE ${ZYDIS})
  set_source_files_properties(unwind/aarch64.c disassembler/aarch64.c PROPERTIES HEADER_FILE_ONLY ON)
else()
  pkg_check_modules(CAPSTONE REQUIRED IMPORTED_TARGET capstone)
  target_link_libraries(stubscope_profile PRIVATE PkgConfig::CAPSTONE)
  set_source_files_properties(unwind/x86_64.c disassembler/x86_64.c disassembler/x86_64_steps.c
                              PROPERTIES HEADER_FILE_ONLY ON)
endif()

# What runtimes load to publish their code.
file(GLOB_RECURSE preloads CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/runtimes/preload
     runtimes/preload/*)
foreach(file ${preloads})
  configure_file(runtimes/preload/${file} ${PROJECT_BINARY_DIR}/lib/stubscope/${file} COPYONLY)
endforeach()
install(DIRECTORY runtimes/preload/ DESTINATION ${CMAKE_INSTALL_LIBDIR}/stubscope)

add_all_subdirectories()
