// Runs a program's main with one of LLVM's JITs, which one line makes visible:
//     clang -O2 -g -c -emit-llvm program.c && llvm_jit rtdyld|jitlink|mcjit program.bc
#include <llvm/ExecutionEngine/JITLink/EHFrameSupport.h>
#include <llvm/ExecutionEngine/MCJIT.h>
#if LLVM_VERSION_MAJOR == 19
#include <llvm/ExecutionEngine/Orc/EHFrameRegistrationPlugin.h>
#endif
#include <llvm/ExecutionEngine/SectionMemoryManager.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>

#include <stubscope/perfmap_llvm.hpp>

using namespace llvm;
using Main = int (*)(int, char **);

static ExitOnError check("llvm_jit: ");

static int run_mcjit(std::unique_ptr<Module> module, int argc, char **argv) {
    std::unique_ptr<ExecutionEngine> engine(EngineBuilder(std::move(module)).create());
    stubscope::publish_code(*engine);
    auto entry = reinterpret_cast<Main>(engine->getFunctionAddress("main"));
    return entry ? entry(argc, argv) : (errs() << "llvm_jit: the program has no main\n", 1);
}

static int run_orc(orc::ThreadSafeModule module, bool with_jitlink, int argc, char **argv) {
    auto linker = [&](orc::ExecutionSession &session,
                      const Triple & /*target*/) -> std::unique_ptr<orc::ObjectLayer> {
        if (!with_jitlink)
            return std::make_unique<orc::RTDyldObjectLinkingLayer>(
                session, [] { return std::make_unique<SectionMemoryManager>(); });
        auto layer = std::make_unique<orc::ObjectLinkingLayer>(session);
#if LLVM_VERSION_MAJOR < 20 // for C++ exceptions; later, LLJIT does this itself
        layer->addPlugin(std::make_unique<orc::EHFrameRegistrationPlugin>(
            session, std::make_unique<jitlink::InProcessEHFrameRegistrar>()));
#endif
        return layer;
    };
    auto machine = check(orc::JITTargetMachineBuilder::detectHost());
    if (with_jitlink)
        machine.setRelocationModel(Reloc::PIC_).setCodeModel(CodeModel::Small);
    auto jit = check(orc::LLJITBuilder()
                         .setJITTargetMachineBuilder(machine)
                         .setObjectLinkingLayerCreator(linker)
                         .create());
    stubscope::publish_code(*jit);
    jit->getMainJITDylib().addGenerator(
        check(orc::DynamicLibrarySearchGenerator::GetForCurrentProcess(0)));
    check(jit->addIRModule(std::move(module)));
#if LLVM_VERSION_MAJOR >= 15
    return check(jit->lookup("main")).toPtr<Main>()(argc, argv);
#else
    return reinterpret_cast<Main>(check(jit->lookup("main")).getAddress())(argc, argv);
#endif
}

int main(int argc, char **argv) {
    StringRef kind = argc > 2 ? argv[1] : "";
    if (kind != "rtdyld" && kind != "jitlink" && kind != "mcjit")
        return errs() << "usage: llvm_jit rtdyld|jitlink|mcjit FILE [ARGUMENT...]\n", 2;
    InitializeNativeTarget();
    InitializeNativeTargetAsmPrinter();
    auto context = std::make_unique<LLVMContext>();
    SMDiagnostic error;
    auto module = parseIRFile(argv[2], error, *context);
    if (!module)
        return error.print("llvm_jit", errs()), 1;
    if (kind == "mcjit")
        return run_mcjit(std::move(module), argc - 2, argv + 2);
    return run_orc({std::move(module), std::move(context)}, kind == "jitlink", argc - 2, argv + 2);
}
