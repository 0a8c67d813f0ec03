include(CMakePackageConfigHelpers)

set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/stubscope)
install(EXPORT stubscope-targets NAMESPACE stubscope:: DESTINATION ${cmake_folder})
write_basic_package_version_file(stubscope-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES stubscope-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/stubscope-config-version.cmake
        DESTINATION ${cmake_folder})

# Paths start from the .pc file's own folder, so that an installed tree can move.
file(RELATIVE_PATH includes_from_pkgconfig
     ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
function(install_pkgconfig library description requires)
  configure_file(library.pc.in ${library}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${library}.pc
          DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
install_pkgconfig(perfmap "Names generated code for perf, bpftrace and gdb" "")
install_pkgconfig(stubgen "Assembler, stub generator and stub routines" perfmap)

install(DIRECTORY man/ DESTINATION ${CMAKE_INSTALL_MANDIR})
install(FILES completion.bash RENAME stubscope
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES completion.bash RENAME stubscoped
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ../README.md ../CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY ../docs DESTINATION ${CMAKE_INSTALL_DOCDIR})

set(CPACK_GENERATOR DEB)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/debian_documents.cmake)
# The libraries run inside the processes that users profile, so their frames need names too.
set(CPACK_STRIP_FILES OFF)
set(CPACK_PACKAGE_CONTACT "Stubscope maintainers")
set(CPACK_PACKAGE_DESCRIPTION
    "A library that any JIT can link, an agent for HotSpot, a stub generator,\n\
a profiler and a host service that know generated code by name.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libcurl4 (>= 7.87)") # loaded at run time
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "linux-perf, bpftrace, gdb, bash-completion")
# CPack could write this file, but would warn of each agent and loader.
configure_file(shlibs.in shlibs)
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA debian/* ${CMAKE_CURRENT_BINARY_DIR}/shlibs)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
