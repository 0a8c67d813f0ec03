pkg_check_modules(LIBBPF REQUIRED IMPORTED_TARGET libbpf>=1.1)
find_program(BPF_CLANG clang REQUIRED)
find_program(BPFTOOL bpftool HINTS /usr/sbin /sbin REQUIRED)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(architecture arm64)
else()
  set(architecture x86)
endif()
# The target's kernel headers, wherever its compiler finds them. No header comes from the running
# kernel: the programs declare the few fields they read, and libbpf relocates those at load time.
set(system_includes ${LIBBPF_INCLUDE_DIRS} ${CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES})
list(FILTER system_includes EXCLUDE REGEX "/lib/gcc")
list(TRANSFORM system_includes PREPEND -idirafter)

# NAME.bpf.c becomes <NAME.skel.h>, which defines struct NAME_bpf.
file(GLOB programs CONFIGURE_DEPENDS *.bpf.c)
set(skeletons "")
foreach(program ${programs})
  cmake_path(GET program STEM name)
  add_custom_command(OUTPUT ${name}.skel.h BYPRODUCTS ${name}.debug.o ${name}.o
    COMMAND ${BPF_CLANG} -target bpf -g -O2 -ffreestanding -nostdlibinc -Wall
            $<$<BOOL:${STUBSCOPE_WERROR}>:-Werror> -D__TARGET_ARCH_${architecture}
            -I${PROJECT_SOURCE_DIR} -I${PROJECT_SOURCE_DIR}/perfmap/include ${system_includes}
            -MD -MF ${name}.d -MT ${name}.skel.h -c ${program} -o ${name}.debug.o
    COMMAND ${BPFTOOL} gen object ${name}.o ${name}.debug.o
    COMMAND ${BPFTOOL} gen skeleton ${name}.o name ${name}_bpf > ${name}.skel.h
    DEPENDS ${program} DEPFILE ${name}.d COMMAND_EXPAND_LISTS VERBATIM)
  list(APPEND skeletons ${CMAKE_CURRENT_BINARY_DIR}/${name}.skel.h)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources ${programs})
add_library(stubscope_bpf STATIC ${sources} ${skeletons})
target_include_directories(stubscope_bpf SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(stubscope_bpf PUBLIC ${PROJECT_SOURCE_DIR}/perfmap/include)
target_link_libraries(stubscope_bpf PUBLIC stubscope_base PRIVATE PkgConfig::LIBBPF)
