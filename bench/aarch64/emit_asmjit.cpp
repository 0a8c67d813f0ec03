// The mix of emit.c through AsmJit's plain assembler, with no validation and no logger.
#include <asmjit/arm/a64assembler.h>

#include "bench/stubgen/mix.h"

using namespace asmjit;
using namespace asmjit::a64;

namespace {

CodeHolder code;
Assembler a;

} // namespace

void asmjit_begin_round() {
    code.init(Environment(Arch::kAArch64));
    code.reserveBuffer(&code.textSection()->buffer(), size_t{MIXES} * MIX_INSTRUCTIONS * 8);
    code.attach(&a);
}

// An instruction that AsmJit refused shows as a smaller size.
size_t asmjit_end_round() {
    size_t bytes = a.offset();
    code.reset();
    return bytes;
}

void asmjit_emit_mix(const operands *o) {
    const GpX p = x(o->gpr[0]), q = x(o->gpr[1]), r = x(o->gpr[2]), index = x(o->gpr[3]);
    const VecD u = d(o->xmm[0]), y = d(o->xmm[1]);
    const int32_t first = o->displacement[0], second = o->displacement[1];
    const int32_t i0 = o->immediate[0], i1 = o->immediate[1];
    const Mem field = ptr(r, first), element = ptr(q, index, lsl(3));
    const Label loop = a.newLabel(), done = a.newLabel();
    a.stp(p, q, ptr_pre(sp, -16));
    a.mov(p, q);
    a.ldr(q, field);
    a.movz(r.w(), i0);
    a.cmp(q, r);
    a.b_eq(done);
    a.bind(loop);
    a.ldr(p, element);
    a.add(p, p, r);
    a.add(q, q, i1);
    a.sub(r, r, index);
    a.and_(p, p, (int64_t{1} << o->shift) - 1);
    a.orr(q, q, p);
    a.eor(r.w(), r.w(), p.w());
    a.lsl(p, p, o->shift);
    a.add(r, q, index, lsl(3));
    a.mul(p, p, q);
    a.str(p, field);
    a.ldrb(q.w(), ptr(p, second));
    a.sxtw(r, q.w());
    a.cmp(p, index);
    a.csel(q, r, q, CondCode::kLT);
    a.str(r.w(), ptr(q, first));
    a.asr(q, q, o->shift);
    a.neg(r, r);
    a.ldr(u, field);
    a.fadd(u, u, y);
    a.fmul(y, y, u);
    a.str(u, element);
    a.mov(index, p);
    a.ldr(p.w(), ptr(q, first));
    a.madd(p, q, r, index);
    a.sub(r, r, i0);
    a.add(index, index, 1);
    a.cmp(index.w(), i1);
    a.b_lo(loop);
    a.bind(done);
    a.ldr(r, ptr(q, second));
    a.blr(r);
    a.mov(q.w(), p.w());
    a.ldp(p, q, ptr_post(sp, 16));
    a.ret(x30);
}
