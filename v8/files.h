/* The agent and its loader lie in one folder. */
#pragma once

#define V8_AGENT_NAME "stubscope-v8.node"
#define V8_LOADER_NAME "stubscope-v8-loader.so"
