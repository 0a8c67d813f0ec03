file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(perfmap_objects OBJECT ${sources})
target_include_directories(perfmap_objects PUBLIC include)
set_target_properties(perfmap_objects PROPERTIES C_VISIBILITY_PRESET hidden)
# Bound at load, also in the static library: a signal handler has no stack to spare for the loader.
target_compile_options(perfmap_objects PRIVATE -fno-plt)

add_library(perfmap SHARED $<TARGET_OBJECTS:perfmap_objects>)
add_library(perfmap_static STATIC $<TARGET_OBJECTS:perfmap_objects>)
set_target_properties(perfmap_static PROPERTIES OUTPUT_NAME perfmap)
set_target_properties(perfmap PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/perfmap.version)
target_link_libraries(perfmap PRIVATE old_glibc)
target_link_libraries(perfmap_static INTERFACE Threads::Threads ${CMAKE_DL_LIBS})
run_path(perfmap)
target_link_options(perfmap PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/perfmap.version LINKER:-z,now,-z,nodelete)
foreach(library perfmap perfmap_static)
  target_include_directories(${library} PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()

# What programs share with the library, without linking the library itself.
add_library(perfmap_formats STATIC
  base/name_text.c debug/eh_frame_parse.c files/file_name.c files/leftover.c files/map_line.c
  files/proc_maps.c files/process.c)
target_include_directories(perfmap_formats PUBLIC include)

install(TARGETS perfmap perfmap_static EXPORT stubscope-targets)
install(DIRECTORY include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY rust DESTINATION ${CMAKE_INSTALL_DATADIR}/stubscope
        FILES_MATCHING PATTERN Cargo.toml PATTERN *.rs REGEX "rust/(tests|target)" EXCLUDE)
