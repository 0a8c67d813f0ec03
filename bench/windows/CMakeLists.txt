add_executable(make-day make_day.c)
target_link_libraries(make-day PRIVATE stubscope_profile)
