# systemd looks in lib/, whatever the architecture's library folder is.
foreach(unit stubscoped.service stubscope-clean.service)
  configure_file(${unit}.in ${unit} @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${unit} DESTINATION lib/systemd/system)
endforeach()
install(FILES stubscoped.socket stubscope-clean.timer DESTINATION lib/systemd/system)
install(FILES sysusers.conf DESTINATION lib/sysusers.d RENAME stubscope.conf)
install(FILES tmpfiles.conf DESTINATION lib/tmpfiles.d RENAME stubscope.conf)
