# commands/NAME.c defines command_NAME; the table in main.c follows from the file names.
file(GLOB commands CONFIGURE_DEPENDS commands/*.c)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(TRANSFORM commands REPLACE ".*/(.*)\\.c$" "X(\\1)")
list(JOIN commands " " commands)
file(CONFIGURE OUTPUT command_list.h CONTENT "#define COMMANDS(X) ${commands}\n")

pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib)
add_executable(stubscope ${sources})
target_include_directories(stubscope PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(stubscope PRIVATE
  stubscope_profile stubscope_bpf stubscope_client stubscope_attach stubscope_publishing stubgen
  stubscope_out_of_memory perfmap_formats PkgConfig::GLIB PkgConfig::JANSSON PkgConfig::ZLIB)
file(GLOB parts CONFIGURE_DEPENDS *.cmake)
foreach(part ${parts})
  include(${part})
endforeach()
run_path(stubscope ${PROGRAM_RUN_PATH})
install(TARGETS stubscope)
