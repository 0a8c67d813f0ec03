add_executable(names-two-libraries programs/two_libraries.c)
target_include_directories(names-two-libraries PRIVATE ${PROJECT_SOURCE_DIR}/perfmap/include)
target_link_libraries(names-two-libraries PRIVATE PkgConfig::GLIB ${CMAKE_DL_LIBS})

unit_test(patterns LIBRARIES stubscope_profile)
unit_test(view LIBRARIES stubscope_profile)
scenario(commands)
