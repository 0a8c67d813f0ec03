add_executable(clocks-enter programs/enter.c)
add_executable(clocks-jit programs/jit.c)
target_link_libraries(clocks-jit PRIVATE perfmap published_builders)

unit_test(estimate LIBRARIES symbolizer_naming)
scenario(recording)
scenario(queries)
