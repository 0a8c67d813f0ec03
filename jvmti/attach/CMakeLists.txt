pkg_check_modules(ELF REQUIRED IMPORTED_TARGET libelf)
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(stubscope_attach STATIC ${sources} ../method_pattern.c)
target_link_libraries(stubscope_attach PUBLIC stubscope_base PRIVATE PkgConfig::ELF)
