pkg_check_modules(CAPSTONE REQUIRED IMPORTED_TARGET capstone)
target_link_libraries(stubscope PRIVATE PkgConfig::CAPSTONE)
