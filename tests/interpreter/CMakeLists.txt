unit_test(library LIBRARIES stubgen_fixture)
scenario(against_java)
scenario(exec)
scenario(verifier)

set(seeds ${CMAKE_CURRENT_BINARY_DIR}/seeds)
fuzz_test(class_file SEEDS ${seeds} LIBRARIES stubgen)
if(STUBSCOPE_SANITIZE MATCHES fuzzer-no-link)
  find_package(Java REQUIRED COMPONENTS Development)
  file(GLOB programs CONFIGURE_DEPENDS programs/*.java Partly.java)
  add_custom_command(OUTPUT ${seeds}/Partly.class DEPENDS ${programs}
                     COMMAND ${Java_JAVAC_EXECUTABLE} -encoding UTF-8 -d ${seeds} ${programs})
  target_sources(interpreter.fuzz_class_file PRIVATE ${seeds}/Partly.class)
endif()
