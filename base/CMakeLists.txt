file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(stubscope_base STATIC ${sources})
target_link_libraries(stubscope_base PUBLIC perfmap_formats PkgConfig::GLIB)
