// Xbyak emits into plain memory, and libperfmap installs the bytes. For each input line n, prints
// 1 + 2 + ... + n.
#define XBYAK_NO_EXCEPTION
#include <stubscope/perfmap.h>
#include <xbyak/xbyak.h>

#include <iostream>

// Only relative branches, so the code runs at any address.
struct Triangle : Xbyak::CodeGenerator {
    Triangle() : CodeGenerator(Xbyak::DEFAULT_MAX_CODE_SIZE, Xbyak::DontSetProtectRWE) {
        Xbyak::Label add_next, check;
        push(rbp); // first, so that a probe is cheap and its stack shows the caller
        mov(rbp, rsp);
        xor_(eax, eax);
        jmp(check);
        L(add_next);
        add(rax, rdi);
        dec(rdi);
        L(check);
        test(rdi, rdi);
        jg(add_next);
        pop(rbp);
        ret();
    }
};

int main() {
    Triangle code;
    perfmap *map;
    void *entry;
    if (Xbyak::GetError() || perfmap_open(nullptr, &map) ||
        perfmap_install(map, "xbyak::triangle", code.getCode(), code.getSize(), &entry)) {
        std::cerr << "cannot install the code\n";
        return 1;
    }
    struct perfmap_probe_point point;
    if (perfmap_probe_point(map, entry, &point) == 0)
        std::cerr << "uprobe:" << point.image << ":\"" << point.symbol << "\"\n";

    for (long n; std::cin >> n;)
        std::cout << reinterpret_cast<long (*)(long)>(entry)(n) << '\n';
    perfmap_close(map);
}
