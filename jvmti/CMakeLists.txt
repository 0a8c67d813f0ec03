# The headers are the same for every processor, so a cross build takes the host's.
file(GLOB jdks /usr/lib/jvm/*)
find_path(JVMTI_INCLUDE_DIR jvmticmlr.h HINTS ENV JAVA_HOME PATHS ${jdks} PATH_SUFFIXES include
          NO_CMAKE_FIND_ROOT_PATH)
if(NOT JVMTI_INCLUDE_DIR)
  message(STATUS "No JDK found: libstubscope-jvmti.so will not be built")
  return()
endif()
add_library(jdk_headers INTERFACE)
target_include_directories(jdk_headers SYSTEM INTERFACE
  ${JVMTI_INCLUDE_DIR} ${JVMTI_INCLUDE_DIR}/linux)

file(GLOB agent_sources CONFIGURE_DEPENDS agent/*.c agent/frames/*.c agent/tracing/*.c
     agent/frames/${CMAKE_SYSTEM_PROCESSOR}/*.c)
add_library(agent_objects OBJECT ${agent_sources} method_pattern.c)
set_target_properties(agent_objects PROPERTIES C_VISIBILITY_PRESET hidden)
target_link_libraries(agent_objects PUBLIC jdk_headers stubgen_static ${CMAKE_DL_LIBS})

# With libperfmap inside, the agent is the one file that a container needs. A JVM unloads an agent
# whose attach fails, though its callbacks and its signal handler may be in use: hence nodelete.
# Debian wants a soname in each file of lib/.
add_library(stubscope-jvmti MODULE)
target_link_libraries(stubscope-jvmti PRIVATE agent_objects old_glibc)
target_link_options(stubscope-jvmti PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,nodelete,-z,now
  LINKER:-soname,$<TARGET_FILE_NAME:stubscope-jvmti>)
run_path(stubscope-jvmti)
install(TARGETS stubscope-jvmti LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
