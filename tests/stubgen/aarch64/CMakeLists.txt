target_link_libraries(stubgen_fixture PRIVATE m)
unit_test(macros LIBRARIES stubgen_fixture)

file(GLOB tables ${PROJECT_SOURCE_DIR}/stubgen/include/stubscope/aarch64/*.h)
add_custom_command(OUTPUT forms.c
  COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/forms.py forms.c
  DEPENDS forms.py operands.py ${tables})
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/forms.c PROPERTIES COMPILE_OPTIONS -O0)
add_executable(form_driver form_driver.c forms.c)
target_link_libraries(form_driver PRIVATE stubgen_static)
scenario(encoding)
set_property(TEST aarch64.encoding APPEND PROPERTY LABELS emulated)
