# systemd looks in lib/, whatever the architecture's library folder is. The units name their
# programs without a path, which it finds in /usr/local/bin or /usr/bin.
install(FILES stubscoped.service stubscoped.socket stubscope-clean.service stubscope-clean.timer
        DESTINATION lib/systemd/system)
install(FILES sysusers.conf DESTINATION lib/sysusers.d RENAME stubscope.conf)
install(FILES tmpfiles.conf DESTINATION lib/tmpfiles.d RENAME stubscope.conf)
