# machine.c takes the lengths of instructions from the disassembler.
target_sources(stubgen_fixture PRIVATE ${PROJECT_SOURCE_DIR}/profile/disassembler/x86_64.c)
target_link_libraries(stubgen_fixture PRIVATE ${ZYDIS})

unit_test(macros LIBRARIES stubgen_fixture)
scenario(encoding)

add_executable(stubgen.countdown countdown.c)
target_link_libraries(stubgen.countdown PRIVATE stubgen)
scenario(listings)
