// AsmJit with libperfmap's code cache in place of its JitRuntime. Squares each input line.
#include <asmjit/x86.h>
#include <stubscope/perfmap.h>

#include <iostream>

using namespace asmjit;

static void emit_square(CodeHolder &code) {
    x86::Assembler a(&code);
    a.push(x86::rbp); // first, so that a probe is cheap and its stack shows the caller
    a.mov(x86::rbp, x86::rsp);
    a.mov(x86::rax, x86::rdi);
    a.imul(x86::rax, x86::rdi);
    a.pop(x86::rbp);
    a.ret();
}

// AsmJit relocates for the final address, so reserve first and commit afterwards.
static void *install(perfmap *map, CodeHolder &code, const char *name) {
    perfmap_reservation place;
    if (code.flatten() || code.resolveUnresolvedLinks() ||
        perfmap_reserve(map, code.codeSize(), &place))
        return nullptr;
    if (code.relocateToBase(reinterpret_cast<uintptr_t>(place.code)) ||
        code.copyFlattenedData(place.writable, place.size)) {
        perfmap_cancel(map, &place);
        return nullptr;
    }
    void *entry = place.code;
    perfmap_symbol symbol = {};
    symbol.group = "asmjit";
    symbol.name = name;
    symbol.code = entry;
    symbol.size = code.codeSize();
    return perfmap_commit(map, &place, symbol.size, &symbol, 1) ? nullptr : entry;
}

int main() {
    CodeHolder code;
    code.init(Environment::host());
    emit_square(code);

    perfmap *map;
    void *entry = perfmap_open(nullptr, &map) ? nullptr : install(map, code, "square");
    if (!entry) {
        std::cerr << "cannot install the code\n";
        return 1;
    }
    struct perfmap_probe_point point;
    if (perfmap_probe_point(map, entry, &point) == 0)
        std::cerr << "uprobe:" << point.image << ":\"" << point.symbol << "\"\n";

    for (long x; std::cin >> x;)
        std::cout << reinterpret_cast<long (*)(long)>(entry)(x) << '\n';
    perfmap_close(map);
}
