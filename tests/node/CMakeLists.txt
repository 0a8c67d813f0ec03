add_executable(other_v8 programs/other_v8.c)
set_target_properties(other_v8 PROPERTIES ENABLE_EXPORTS ON)

# From an archive, the test takes only the parts of the agent that need no V8.
add_library(v8_archive STATIC)
target_link_libraries(v8_archive PUBLIC v8_objects)
unit_test(publisher LIBRARIES v8_archive)

# scripts/compat also runs test_variants.py, test_tools.py and test_tsc.py.
scenario(loader)
scenario(names)
scenario(unchanged)
