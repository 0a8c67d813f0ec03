add_library(stubgen_fixture STATIC fixture.c stepping.c ${CMAKE_SYSTEM_PROCESSOR}/machine.c)
target_link_libraries(stubgen_fixture PUBLIC stubgen PkgConfig::CMOCKA)
# Where each call is many times slower, the sweeps take a sample of their combinations.
if(STUBSCOPE_SANITIZE OR CMAKE_CROSSCOMPILING OR CMAKE_BUILD_TYPE STREQUAL Debug)
  target_compile_definitions(stubgen_fixture PRIVATE SWEEP_STRIDE=23)
endif()

unit_test(generator LIBRARIES stubgen_fixture)
unit_test(arrays LIBRARIES stubgen_fixture)
unit_test(routines LIBRARIES stubgen_fixture)
unit_test(calls LIBRARIES stubgen_fixture m)
# Sanitizers see nothing of generated code, and only add steps.
if(NOT STUBSCOPE_SANITIZE)
  unit_test(unwinding LIBRARIES stubgen_fixture m)
endif()

add_subdirectory(${CMAKE_SYSTEM_PROCESSOR})
