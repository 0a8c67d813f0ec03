find_library(ASMJIT asmjit REQUIRED)
add_executable(bench_perfmap
  main.c measure.c floors.c publishing.c installing.c lookup.c opening.c memory.c asmjit_peer.cpp)
target_link_libraries(bench_perfmap PRIVATE perfmap ${ASMJIT} Threads::Threads)
