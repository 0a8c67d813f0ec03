/* Learns of each isolate with no option of node's, and no script. */
#pragma once

/*
 * When node sets up its main thread or a worker, it asks libuv for the program's path, with the new
 * isolate entered. This has libuv's calls of readlink also call `hook`, if they are for that path.
 * Call it before node has threads.
 */
void environment_hook_install(void (*hook)(void));
