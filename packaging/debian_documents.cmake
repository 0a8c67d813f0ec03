# Run by CPack on the files that it has gathered: Debian wants these compressed, and by these names.
set(share ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share)
file(RENAME ${share}/doc/stubscope/CHANGELOG.md ${share}/doc/stubscope/changelog)
file(GLOB pages ${share}/man/*/*)
execute_process(COMMAND gzip -9 --no-name ${pages} ${share}/doc/stubscope/changelog
                COMMAND_ERROR_IS_FATAL ANY)
