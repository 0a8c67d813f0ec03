add_executable(push_folder push_folder.c)
target_link_libraries(push_folder PRIVATE stubscope_profile)

scenario(push WAITS)
