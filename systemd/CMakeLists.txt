function(record_unit name target subject)
  configure_file(record.service.in ${name} @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name} DESTINATION lib/systemd/system)
endfunction()
record_unit(stubscope-record.service --all "this host")
record_unit(stubscope-record@.service "--unit %i" %i)

# systemd looks in lib/, whatever the architecture's library folder is. The units name their
# programs without a path, which it finds in /usr/local/bin or /usr/bin.
install(FILES stubscoped.service stubscoped.socket stubscope-clean.service stubscope-clean.timer
        DESTINATION lib/systemd/system)
install(FILES sysusers.conf DESTINATION lib/sysusers.d RENAME stubscope.conf)
install(FILES tmpfiles.conf DESTINATION lib/tmpfiles.d RENAME stubscope.conf)
