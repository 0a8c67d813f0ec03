file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/out_of_memory\\.c$")
add_library(stubscope_base STATIC ${sources})
target_link_libraries(stubscope_base PUBLIC perfmap_formats PkgConfig::GLIB)

# It defines malloc, so from the archive it would get into every program.
add_library(stubscope_out_of_memory OBJECT out_of_memory.c)
target_link_libraries(stubscope_out_of_memory PUBLIC stubscope_base ${CMAKE_DL_LIBS})
target_compile_definitions(stubscope_base PRIVATE INSTALLED_LIBRARIES="${lib_from_bin}")
