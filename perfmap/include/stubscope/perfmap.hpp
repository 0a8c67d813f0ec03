// Scoped handles for <stubscope/perfmap.h>, for C++17 and later. They need no exceptions.
//
// A handle whose call failed is false, and has an error(). So is all that a failed Perfmap gives.
// Each handle keeps the library open, so they may be destroyed in any order.
#pragma once

#include <stubscope/perfmap.h>

#include <memory>
#include <system_error>

namespace stubscope {

// Copies share what they hold, and the last one ends it.
template <class T> class Handle {
  public:
    explicit operator bool() const noexcept {
        return held_ != nullptr;
    }
    std::error_code error() const noexcept {
        return {-error_, std::generic_category()};
    }
    T *get() const noexcept {
        return held_.get();
    }
    void reset() noexcept {
        held_.reset();
    }

  private:
    friend class Perfmap;
    std::shared_ptr<T> held_;
    int error_ = 0;
};

// Names for code in your own memory. Its end retires those that nothing has replaced since.
using Published = Handle<perfmap_published_object>;

// Code in the code cache. Its end frees the code, which must never run again.
struct Installed : Handle<void> {
    template <class Function> Function *entry() const noexcept {
        return reinterpret_cast<Function *>(get());
    }
};

// get() gives the handle for the C calls.
class Perfmap : public Handle<perfmap> {
  public:
    explicit Perfmap(perfmap_options options = {}) {
        options.size = sizeof options;
        perfmap *map = nullptr;
        error_ = perfmap_open(&options, &map);
        if (map)
            held_.reset(map, perfmap_close);
    }

    [[nodiscard]] Published publish(const char *name, const void *code, size_t size) const {
        const perfmap_symbol symbol = symbol_of(name, code, size);
        return publish(&symbol, 1);
    }

    [[nodiscard]] Published publish(const perfmap_symbol *symbols, size_t count) const {
        perfmap_published_object *made = nullptr;
        const int error = perfmap_publish_as_object(get(), symbols, count, &made);
        return own<Published>(error, made, perfmap_retire_object);
    }

    [[nodiscard]] Published publish(perfmap_object object) const {
        object.size = sizeof object;
        perfmap_published_object *made = nullptr;
        const int error = perfmap_publish_object(get(), &object, &made);
        return own<Published>(error, made, perfmap_retire_object);
    }

    [[nodiscard]] Installed install(const char *name, const void *bytes, size_t size) const {
        return install(symbol_of(name, bytes, size));
    }

    [[nodiscard]] Installed install(const perfmap_symbol &symbol) const {
        void *entry = nullptr;
        const int error = perfmap_install_batch(get(), &symbol, 1, &entry);
        return own<Installed>(error, entry, perfmap_retire);
    }

  private:
    static perfmap_symbol symbol_of(const char *name, const void *code, size_t size) {
        perfmap_symbol symbol{};
        symbol.name = name;
        symbol.code = code;
        symbol.size = size;
        return symbol;
    }

    template <class Owner, class T, class Retire>
    Owner own(int error, T *made, Retire retire) const {
        Owner owner;
        owner.error_ = error_ ? error_ : error;
        const std::shared_ptr<perfmap> map = held_;
        if (made)
            owner.held_.reset(made, [map, retire](T *held) { retire(map.get(), held); });
        return owner;
    }
};

} // namespace stubscope
