#include <asmjit/core.h>
#include <cerrno>
#include <cstring>

#include "bench/perfmap/measure.h"

double time_asmjit(const void *code, size_t count) {
    asmjit::JitAllocator::CreateParams parameters;
    parameters.options = asmjit::JitAllocatorOptions::kUseDualMapping;
    asmjit::JitRuntime runtime(&parameters);

    // The code is assembled once, so that only add() is timed.
    asmjit::CodeHolder holder;
    holder.init(runtime.environment());
    asmjit::CodeBuffer &buffer = holder.textSection()->buffer();
    must(holder.reserveBuffer(&buffer, CODE_SIZE) ? -ENOMEM : 0);
    std::memcpy(buffer.data(), code, CODE_SIZE);
    buffer._size = CODE_SIZE;

    double start = now_ns();
    for (size_t i = 0; i < count; i++) {
        void (*entry)();
        must(runtime.add(&entry, &holder) ? -ENOMEM : 0);
    }
    return (now_ns() - start) / static_cast<double>(count);
}
