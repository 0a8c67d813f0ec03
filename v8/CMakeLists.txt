# With libperfmap inside, the agent is the one file that a container needs. node unloads an addon
# with the worker that loaded it, though V8 still calls it: hence nodelete.
file(GLOB agent_sources CONFIGURE_DEPENDS agent/*.c)
add_library(stubscope-v8 MODULE ${agent_sources} loader/dynamic.c)
set_target_properties(stubscope-v8 PROPERTIES PREFIX "" SUFFIX .node C_VISIBILITY_PRESET hidden)
target_link_libraries(stubscope-v8 PRIVATE perfmap_static ${CMAKE_DL_LIBS})
target_link_options(stubscope-v8 PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,nodelete,-z,now)

# The loader enters every program that `record` starts, whatever its libc, so it needs none.
add_library(stubscope-v8-loader MODULE loader/audit.c loader/dynamic.c)
set_target_properties(stubscope-v8-loader PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden)
target_compile_options(stubscope-v8-loader PRIVATE
  -ffreestanding -fno-stack-protector -fno-sanitize=all)
target_link_options(stubscope-v8-loader PRIVATE -nostdlib -fno-sanitize=all LINKER:-z,defs)

install(TARGETS stubscope-v8 stubscope-v8-loader LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
