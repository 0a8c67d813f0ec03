# scripts/cross runs the unit tests and the scenarios labelled emulated.
if(CMAKE_CROSSCOMPILING)
  scenario(main_job)
  set_property(TEST cross.main_job APPEND PROPERTY LABELS emulated)
endif()
