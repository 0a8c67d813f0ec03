# Only this processor's decoder is compiled.
file(GLOB other_decoders CONFIGURE_DEPENDS disassembler/*.c)
list(FILTER other_decoders EXCLUDE REGEX "/${CMAKE_SYSTEM_PROCESSOR}\\.c$")
set_source_files_properties(${other_decoders} PROPERTIES HEADER_FILE_ONLY ON)
include(disassembler/${CMAKE_SYSTEM_PROCESSOR}.cmake)
