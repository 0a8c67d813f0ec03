# A build has one decoder, its own processor's. No one library serves both: Zydis is for x86 alone,
# and Capstone 4 cannot decode the GFNI, VPCLMULQDQ and some AVX-512 forms of the CRC routines.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  find_library(ZYDIS Zydis REQUIRED)
  target_link_libraries(stubscope PRIVATE ${ZYDIS})
  set_source_files_properties(disassembler/aarch64.c PROPERTIES HEADER_FILE_ONLY ON)
else()
  pkg_check_modules(CAPSTONE REQUIRED IMPORTED_TARGET capstone)
  target_link_libraries(stubscope PRIVATE PkgConfig::CAPSTONE)
  set_source_files_properties(disassembler/x86_64.c PROPERTIES HEADER_FILE_ONLY ON)
endif()
