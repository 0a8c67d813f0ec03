add_executable(other_v8 programs/other_v8.c)
set_target_properties(other_v8 PROPERTIES ENABLE_EXPORTS ON)

# scripts/compat also runs test_variants.py, test_tools.py and test_tsc.py.
scenario(loader)
scenario(names)
scenario(unchanged)
