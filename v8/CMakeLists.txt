# With libperfmap inside, the agent is the one file that a container needs. node unloads an addon
# with the worker that loaded it, though V8 still calls it: hence nodelete.
file(GLOB agent_sources CONFIGURE_DEPENDS agent/*.c)
add_library(v8_objects OBJECT ${agent_sources})
set_target_properties(v8_objects PROPERTIES C_VISIBILITY_PRESET hidden)
target_link_libraries(v8_objects PUBLIC perfmap_static)
add_library(stubscope-v8 MODULE)
set_target_properties(stubscope-v8 PROPERTIES PREFIX "" SUFFIX .node)
target_link_libraries(stubscope-v8 PRIVATE v8_objects old_glibc)
target_link_options(stubscope-v8 PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,nodelete,-z,now
  LINKER:-soname,$<TARGET_FILE_NAME:stubscope-v8>)
run_path(stubscope-v8)
install(TARGETS stubscope-v8 LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})

# The loader enters every program that `record` starts, whatever its glibc, so it links to none.
# files.h explains its names.
function(add_loader platform source)
  set(target stubscope-v8-${platform}-before-libasan)
  add_library(${target} MODULE loader/${source})
  set_target_properties(${target} PROPERTIES PREFIX "")
  target_compile_options(${target} PRIVATE
    -ffreestanding -fno-stack-protector -fno-sanitize=all ${ARGN})
  target_link_options(${target} PRIVATE -nostdlib -fno-sanitize=all LINKER:-z,defs ${ARGN}
    LINKER:-soname,$<TARGET_FILE_NAME:${target}>)
  install(TARGETS ${target} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endfunction()

add_loader("" loader.c)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  foreach(platform x86_64 haswell xeon_phi)
    add_loader(${platform} loader.c)
  endforeach()
  add_loader(i686 empty.c -m32)
else()
  add_loader(aarch64 loader.c)
endif()
