# Debian builds cmocka, Zydis and gcc's libraries against glibc alone, so each unit test gets what
# they miss. libgcc.a is first, so that a test sees the processor's real features.
find_library(LIBGCC libgcc_s.so.1 REQUIRED)
add_library(musl_gcc SHARED support/musl_gcc.c)
target_link_libraries(PkgConfig::CMOCKA INTERFACE supc++ gcc ${LIBGCC} musl_gcc)
target_link_options(PkgConfig::CMOCKA INTERFACE LINKER:--allow-shlib-undefined,--eh-frame-hdr)
