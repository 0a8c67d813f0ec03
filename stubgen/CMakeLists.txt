set(processor ${CMAKE_SYSTEM_PROCESSOR})
if(NOT IS_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${processor})
  message(FATAL_ERROR "libstubgen has no back end for ${processor}")
endif()
file(GLOB sources CONFIGURE_DEPENDS *.c routines/*.c interpreter/*.c)
file(GLOB generators CONFIGURE_DEPENDS ${processor}/*.c interpreter/${processor}/*.c)
if(NOT IS_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/interpreter/${processor})
  list(APPEND sources interpreter/no_templates/templates.c)
endif()
# These run once, so their encoders are shared rather than folded into each instruction.
set_source_files_properties(${generators} PROPERTIES COMPILE_OPTIONS -Os)
set_source_files_properties(${processor}/encoding.c PROPERTIES COMPILE_OPTIONS "")

add_library(stubgen_objects OBJECT ${sources} ${generators})
target_include_directories(stubgen_objects PRIVATE include ../perfmap/include)
target_compile_options(stubgen_objects PRIVATE -fno-semantic-interposition)
set_target_properties(stubgen_objects PROPERTIES C_VISIBILITY_PRESET hidden)

set(objects $<TARGET_OBJECTS:stubgen_objects> $<TARGET_OBJECTS:classfile_objects>)
add_library(stubgen SHARED ${objects})
add_library(stubgen_static STATIC ${objects})
target_link_libraries(stubgen PUBLIC perfmap PRIVATE old_glibc)
run_path(stubgen $ORIGIN)
target_link_libraries(stubgen_static PUBLIC perfmap_static)
set(version_script ${CMAKE_CURRENT_SOURCE_DIR}/libstubgen.map)
target_link_options(stubgen PRIVATE LINKER:--version-script=${version_script})
set_target_properties(stubgen PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} LINK_DEPENDS ${version_script})
set_target_properties(stubgen_static PROPERTIES OUTPUT_NAME stubgen)
foreach(library stubgen stubgen_static)
  target_include_directories(${library} PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()

install(TARGETS stubgen stubgen_static EXPORT stubscope-targets)
install(DIRECTORY include/stubscope TYPE INCLUDE)
