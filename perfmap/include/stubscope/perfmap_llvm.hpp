/*
 * Publishes all that one of LLVM's JITs compiles, and retires what it frees. Before the first
 * module is compiled, call one of these:
 *
 *     stubscope::publish_code(*jit);     // an orc::LLJIT or LLLazyJIT
 *     stubscope::publish_code(layer);    // ORC's linking layer, with RuntimeDyld or JITLink
 *     stubscope::publish_code(*engine);  // MCJIT's ExecutionEngine
 *
 * The code must run in this process. An object that cannot be published still runs, without names.
 */
#pragma once

#include <llvm/Config/llvm-config.h>
#include <llvm/ExecutionEngine/ExecutionEngine.h>
#include <llvm/ExecutionEngine/JITEventListener.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/ExecutionEngine/Orc/RTDyldObjectLinkingLayer.h>
#include <stubscope/perfmap.h>

#include <cerrno>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string>
#include <vector>

namespace stubscope {

/* The published objects of a JIT, by the key with which it frees them. */
class LLVMObjects {
  public:
    explicit LLVMObjects(perfmap *handle) : map(handle) {}

    void publish(uint64_t key, llvm::StringRef elf, const std::vector<perfmap_section> &sections) {
        perfmap_object object{};
        object.size = sizeof object;
        object.elf = elf.data();
        object.elf_size = elf.size();
        object.sections = sections.data();
        object.section_count = sections.size();
        object.flags = PERFMAP_UNWIND_FOR_TOOLS; /* LLVM registers its frames itself */
        perfmap_published_object *published;
        if (perfmap_publish_object(map, &object, &published) < 0)
            return;
        std::lock_guard<std::mutex> lock(mutex);
        objects[key].push_back(published);
    }

    void retire(uint64_t key) {
        std::lock_guard<std::mutex> lock(mutex);
        for (perfmap_published_object *object : objects[key])
            perfmap_retire_object(map, object);
        objects.erase(key);
    }

    void transfer(uint64_t from, uint64_t to) {
        std::lock_guard<std::mutex> lock(mutex);
        objects[to].insert(objects[to].end(), objects[from].begin(), objects[from].end());
        objects.erase(from);
    }

  private:
    perfmap *map;
    std::mutex mutex;
    std::map<uint64_t, std::vector<perfmap_published_object *>> objects;
};

/* For MCJIT, and for ORC with RuntimeDyld. It and its handle must outlive the JIT. */
class PerfmapListener : public llvm::JITEventListener {
  public:
    explicit PerfmapListener(perfmap *map) : objects(map) {}

    void notifyObjectLoaded(ObjectKey key, const llvm::object::ObjectFile &object,
                            const llvm::RuntimeDyld::LoadedObjectInfo &loaded) override {
        std::vector<perfmap_section> sections;
        for (const llvm::object::SectionRef &section : object.sections())
            if (uint64_t address = loaded.getSectionLoadAddress(section))
                sections.push_back({static_cast<uint32_t>(section.getIndex()), nullptr,
                                    reinterpret_cast<const void *>(address)});
        objects.publish(key, object.getData(), sections);
    }

    void notifyFreeingObject(ObjectKey key) override {
        objects.retire(key);
    }

  private:
    LLVMObjects objects;
};

/* For ORC with JITLink. Its handle must outlive the JIT. */
class PerfmapPlugin : public llvm::orc::ObjectLinkingLayer::Plugin {
    using Responsibility = llvm::orc::MaterializationResponsibility;
    using Key = llvm::orc::ResourceKey;

  public:
    explicit PerfmapPlugin(perfmap *map) : objects(map) {}

    void notifyMaterializing(Responsibility &link, llvm::jitlink::LinkGraph & /*graph*/,
                             llvm::jitlink::JITLinkContext & /*context*/,
                             llvm::MemoryBufferRef input) override {
        std::lock_guard<std::mutex> lock(mutex);
        links[&link] = {input.getBuffer(), {}};
    }

    void modifyPassConfig(Responsibility &link, llvm::jitlink::LinkGraph & /*graph*/,
                          llvm::jitlink::PassConfiguration &passes) override {
        /* JITLink merges and drops sections, so their functions say where they are. */
        passes.PostFixupPasses.push_back([this, &link](llvm::jitlink::LinkGraph &graph) {
            std::lock_guard<std::mutex> lock(mutex);
            for (const llvm::jitlink::Symbol *symbol : graph.defined_symbols())
                if (symbol->hasName() && symbol->isCallable())
                    links[&link].functions[text(symbol->getName())] =
                        symbol->getAddress().toPtr<const void *>();
            return llvm::Error::success();
        });
    }

    llvm::Error notifyEmitted(Responsibility &link) override {
        Link done = take(link);
        std::vector<perfmap_section> sections;
        sections.reserve(done.functions.size());
        for (const auto &function : done.functions)
            sections.push_back({0, function.first.c_str(), function.second});
        return link.withResourceKeyDo([&](Key key) { objects.publish(key, done.elf, sections); });
    }

    llvm::Error notifyFailed(Responsibility &link) override {
        take(link);
        return llvm::Error::success();
    }

#if LLVM_VERSION_MAJOR >= 16
    llvm::Error notifyRemovingResources(llvm::orc::JITDylib & /*library*/, Key key) override {
#else
    llvm::Error notifyRemovingResources(Key key) override {
#endif
        objects.retire(key);
        return llvm::Error::success();
    }

#if LLVM_VERSION_MAJOR >= 16
    void notifyTransferringResources(llvm::orc::JITDylib & /*library*/, Key to, Key from) override {
#else
    void notifyTransferringResources(Key to, Key from) override {
#endif
        objects.transfer(from, to);
    }

  private:
    struct Link {
        llvm::StringRef elf;
        std::map<std::string, const void *> functions;
    };

    /* LLVM 20 changed the type of a symbol's name. */
    static std::string text(llvm::StringRef name) {
        return name.str();
    }
    static std::string text(const llvm::orc::SymbolStringPtr &name) {
        return (*name).str();
    }

    Link take(Responsibility &link) {
        std::lock_guard<std::mutex> lock(mutex);
        Link taken = std::move(links[&link]);
        links.erase(&link);
        return taken;
    }

    LLVMObjects objects;
    std::mutex mutex;
    std::map<Responsibility *, Link> links;
};

/* A handle and a listener that last as long as the process, since a JIT may be a static object. */
struct LLVMDefaults {
    int error;
    perfmap *map;
    PerfmapListener *listener;
};

inline const LLVMDefaults &llvm_defaults() {
    static const LLVMDefaults defaults = [] {
        perfmap *map = nullptr;
        int error = perfmap_open(nullptr, &map);
        /* Beside LLVM's own work, telling gdb costs little. */
        if (!error && !std::getenv("STUBSCOPE_SINKS"))
            perfmap_enable_sinks(map, PERFMAP_SINK_GDB);
        return LLVMDefaults{error, map, new PerfmapListener(map)};
    }();
    return defaults;
}

/* Each gives 0, the error of perfmap_open, or -ENOTSUP for a layer that is not one of LLVM's. */
inline int publish_code(llvm::ExecutionEngine &engine) {
    const LLVMDefaults &defaults = llvm_defaults();
    if (!defaults.error)
        engine.RegisterJITEventListener(defaults.listener);
    return defaults.error;
}

inline int publish_code(llvm::orc::ObjectLayer &layer) {
    const LLVMDefaults &defaults = llvm_defaults();
    if (defaults.error)
        return defaults.error;
    if (auto *dyld = llvm::dyn_cast<llvm::orc::RTDyldObjectLinkingLayer>(&layer))
        dyld->registerJITEventListener(*defaults.listener);
    else if (auto *jitlink = llvm::dyn_cast<llvm::orc::ObjectLinkingLayer>(&layer))
        jitlink->addPlugin(std::make_unique<PerfmapPlugin>(defaults.map));
    else
        return -ENOTSUP;
    return 0;
}

inline int publish_code(llvm::orc::LLJIT &jit) {
    return publish_code(jit.getObjLinkingLayer());
}

} // namespace stubscope
