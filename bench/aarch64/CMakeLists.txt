# Emitting needs no AArch64 processor, so this builds the assembler alone, for whichever is here.
find_library(ASMJIT asmjit REQUIRED)
set(assembler buffer.c labels.c aarch64/encoding.c)
list(TRANSFORM assembler PREPEND ${PROJECT_SOURCE_DIR}/stubgen/)
add_executable(aarch64_emit emit.c emit_asmjit.cpp ${assembler})
target_include_directories(aarch64_emit PRIVATE
  ${PROJECT_SOURCE_DIR}/stubgen/include ${PROJECT_SOURCE_DIR}/perfmap/include)
target_link_libraries(aarch64_emit PRIVATE ${ASMJIT} m)
