// The mix of emit.c through AsmJit's plain assembler, with no validation and no logger.
#include <asmjit/x86.h>
#include <err.h>

#include "bench/stubgen/mix.h"

using namespace asmjit;
using namespace asmjit::x86;

namespace {

struct Fatal : ErrorHandler {
    void handleError(Error, const char *message, BaseEmitter *) override {
        errx(1, "AsmJit: %s", message);
    }
};

Fatal fatal;
CodeHolder code;
Assembler a;

} // namespace

void asmjit_begin_round() {
    code.init(Environment::host());
    code.setErrorHandler(&fatal);
    code.reserveBuffer(&code.textSection()->buffer(), size_t{MIXES} * MIX_INSTRUCTIONS * 16);
    code.attach(&a);
}

size_t asmjit_end_round() {
    size_t bytes = a.offset();
    code.reset();
    return bytes;
}

// The analyzer misses that AsmJit's inherited constructors set a register's signature.
// NOLINTBEGIN(clang-analyzer-core.UndefinedBinaryOperatorResult)
void asmjit_emit_mix(const operands *o) {
    const Gpq p(o->gpr[0]), q(o->gpr[1]), r(o->gpr[2]), index(o->gpr[3]);
    const Xmm x(o->xmm[0]), y(o->xmm[1]);
    const int32_t d0 = o->displacement[0], d1 = o->displacement[1];
    const int32_t i0 = o->immediate[0], i1 = o->immediate[1];
    const Label loop = a.newLabel(), done = a.newLabel();
    a.push(p);
    a.mov(p, q);
    a.mov(q, qword_ptr(r, d0));
    a.mov(r.r32(), i0);
    a.test(q, q);
    a.jz(done);
    a.bind(loop);
    a.mov(p, qword_ptr(q, index, 3, d1));
    a.add(p, r);
    a.add(q, i1);
    a.sub(r, index);
    a.and_(p.r32(), i0);
    a.or_(q, p);
    a.xor_(r.r32(), r.r32());
    a.shl(p, o->shift);
    a.lea(r, ptr(q, index, 3, d1));
    a.imul(p, q);
    a.mov(qword_ptr(r, d0), p);
    a.movzx(q.r32(), byte_ptr(p, d1));
    a.movsxd(r, q.r32());
    a.cmp(p, qword_ptr(r, d0));
    a.cmovl(q, r);
    a.mov(dword_ptr(q, d0), r.r32());
    a.sar(q, o->shift);
    a.neg(r);
    a.movsd(x, qword_ptr(r, d0));
    a.addsd(x, y);
    a.mulsd(y, qword_ptr(p, d1));
    a.movsd(qword_ptr(q, index, 3, d1), x);
    a.mov(index, p);
    a.add(p.r32(), dword_ptr(q, d0));
    a.mov(dword_ptr(p, d1), i1);
    a.sub(r, i0);
    a.inc(index);
    a.cmp(index.r32(), i1);
    a.jb(loop);
    a.bind(done);
    a.mov(r, qword_ptr(q, d1));
    a.call(r);
    a.mov(q.r32(), p.r32());
    a.pop(p);
    a.ret();
}
// NOLINTEND(clang-analyzer-core.UndefinedBinaryOperatorResult)
