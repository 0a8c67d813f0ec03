/* Spins in a stub whose source lines test_listings.py looks for. */
#include <stubscope/perfmap.h>
#include <stubscope/x86_64/shorthand.h>

static void generate_countdown(struct masm *a, stub_code *entry) {
    STUB_MARK(a, "Test", "countdown");
    LABEL(again);
    stub_export(a, entry);
    ASM(enter);
    ASM(movl, rcx, 100000000);
    ASM(bind, again);
    ASM(imulq, rax, rax);
    ASM(decl, rcx);
    ASM(jcc, CC_NOT_ZERO, again);
    ASM(leave_and_return);
}

int main(void) {
    struct perfmap *perfmap;
    struct stubgen *generator;
    stub_code countdown;
    if (perfmap_open(NULL, &perfmap) < 0 || stubgen_open(perfmap, NULL, &generator) < 0)
        return 1;
    generate_countdown(stubgen_assembler(generator), &countdown);
    if (stubgen_finish(generator) < 0)
        return 1;
    countdown();
    stubgen_close(generator);
    perfmap_close(perfmap);
    return 0;
}
