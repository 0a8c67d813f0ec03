pkg_check_modules(LIBSYSTEMD REQUIRED IMPORTED_TARGET libsystemd)

add_library(stubscope_client STATIC client.c items.c protocol.c)
target_link_libraries(stubscope_client PUBLIC stubscope_profile PkgConfig::JANSSON)

add_library(stubscope_publishing STATIC publishing_options.c)
target_link_libraries(stubscope_publishing PUBLIC stubgen stubscope_base)

file(GLOB parts CONFIGURE_DEPENDS collector/*.c helper/*.c server/*.c)
add_library(stubscope_daemon STATIC loop.c privileges.c ${parts})
target_link_libraries(stubscope_daemon
  PUBLIC stubscope_client stubscope_bpf PkgConfig::LIBSYSTEMD Threads::Threads)

file(GLOB stubs CONFIGURE_DEPENDS stubs/*.c)
add_executable(stubscoped main.c options.c service.c ${stubs})
target_link_libraries(stubscoped
  PRIVATE stubscope_daemon stubscope_publishing stubscope_out_of_memory stubgen ${CMAKE_DL_LIBS})
run_path(stubscoped ${PROGRAM_RUN_PATH})
install(TARGETS stubscoped)
