/* The agent and its loader lie in one folder. */
#pragma once

#define V8_AGENT_NAME "stubscope-v8.node"
/* It writes new names in batches, this far apart. */
#define V8_AGENT_DELAY_NS 25000000L

/*
 * ld.so expands ${PLATFORM}, and so gives a 32-bit program an empty library of its own class. ASan
 * refuses to start behind any library but one whose name has "libasan.so" in it. Ours replaces no
 * function, so it can do no harm there.
 */
#define V8_LOADER_FOR(platform) "stubscope-v8-" platform "-before-libasan.so"
#define V8_LOADER_NAME V8_LOADER_FOR("${PLATFORM}")

/* As in CMakeLists.txt. A Makefile that uses LD_PRELOAD expands ${PLATFORM} to nothing. */
#ifdef __x86_64__
#define V8_LOADERS                                                        \
    V8_LOADER_FOR(""), V8_LOADER_FOR("x86_64"), V8_LOADER_FOR("haswell"), \
        V8_LOADER_FOR("xeon_phi"), V8_LOADER_FOR("i686")
#else
#define V8_LOADERS V8_LOADER_FOR(""), V8_LOADER_FOR("aarch64")
#endif
