add_executable(trace-load ${PROJECT_SOURCE_DIR}/tests/trace/programs/target.c)
target_link_libraries(trace-load PRIVATE perfmap PkgConfig::GLIB Threads::Threads)
