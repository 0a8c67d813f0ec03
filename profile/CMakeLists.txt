pkg_check_modules(PROFILE_LIBRARIES REQUIRED IMPORTED_TARGET libelf libdw libzstd zlib)
find_library(IBERTY iberty REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(stubscope_profile STATIC ${sources})
target_link_libraries(stubscope_profile
  PUBLIC stubscope_base
  PRIVATE PkgConfig::PROFILE_LIBRARIES PkgConfig::JANSSON ${IBERTY} stubscope_attach)
add_all_subdirectories()
