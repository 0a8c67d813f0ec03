# What links to `old_glibc` loads on glibc 2.28, though it is built on a later one.
add_library(old_glibc INTERFACE)

include(CheckSymbolExists)
check_symbol_exists(__GLIBC__ features.h HAVE_GLIBC)
# A sanitizer must see each call.
if(NOT HAVE_GLIBC OR STUBSCOPE_SANITIZE)
  return()
endif()

add_library(old_glibc_calls STATIC stat.c strtol.c)
target_link_libraries(old_glibc INTERFACE old_glibc_calls)

# glibc 2.34 moved these libraries' functions into libc, under new versions. A link against a
# stand-in asks for the library, which every glibc still has, and for no version of the function.
function(stand_in soname)
  list(TRANSFORM ARGN REPLACE .+ "void \\0(void) {}")
  list(JOIN ARGN "\n" functions)
  file(CONFIGURE OUTPUT ${soname}.c CONTENT "${functions}\n")
  set(target stand-in-${soname})
  add_library(${target} SHARED ${CMAKE_CURRENT_BINARY_DIR}/${soname}.c)
  target_compile_options(${target} PRIVATE -w)
  target_link_options(${target} PRIVATE -nostdlib LINKER:-soname,${soname})
  set_target_properties(${target} PROPERTIES NO_SONAME ON LIBRARY_OUTPUT_DIRECTORY .)
  target_link_libraries(old_glibc INTERFACE ${target})
endfunction()

stand_in(libdl.so.2 dladdr dladdr1 dlclose dlerror dlinfo dlopen dlsym dlvsym)
stand_in(libpthread.so.0
  pthread_attr_getstack pthread_create pthread_detach pthread_getattr_np pthread_getspecific
  pthread_join pthread_key_create pthread_mutex_trylock pthread_once pthread_setname_np
  pthread_setspecific pthread_sigmask)
