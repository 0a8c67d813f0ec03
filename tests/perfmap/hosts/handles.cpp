// Uses each handle of the C++ header. Its argument is an object with the function `twice`.
#include <stubscope/perfmap.hpp>

#include <cassert>
#include <cstdio>
#include <string>

// Nothing is mapped there.
static const char *const code = reinterpret_cast<const char *>(uintptr_t{1} << 36);

static std::string name_at(const stubscope::Perfmap &map, const void *address) {
    char name[64] = "";
    perfmap_range range;
    perfmap_lookup(map.get(), address, &range, name, sizeof name);
    return name;
}

static void replace_a_name() {
    const stubscope::Perfmap map;
    stubscope::Published name = map.publish("old", code, 16);
    name = map.publish("new", code, 16);
    assert(name && !name.error() && name_at(map, code) == "new");
    map.publish("empty", code, 0).reset();
    assert(name_at(map, code) == "new");
    name.reset();
    assert(name_at(map, code).empty());
}

static void publish_an_object(const char *path) {
    static char elf[1 << 16];
    const stubscope::Perfmap map;
    const perfmap_section text = {0, ".text", code};
    perfmap_object object{};
    object.elf = elf;
    object.elf_size = fread(elf, 1, sizeof elf, fopen(path, "r"));
    object.sections = &text;
    object.section_count = 1;
    {
        const stubscope::Published names = map.publish(object);
        assert(name_at(map, code) == "twice");
    }
    object.elf_size /= 2;
    assert(map.publish(object).error() == std::errc::executable_format_error);
    assert(name_at(map, code).empty());
}

static void outlive_the_perfmap() {
    stubscope::Installed function = stubscope::Perfmap().install("returns", nullptr, 0);
    function.entry<void()>()();
    const stubscope::Perfmap map;
    const void *entry = function.get();
    assert(name_at(map, entry) == "returns");
    function.reset();
    assert(name_at(map, entry).empty());
}

static void fail_to_open() {
    perfmap_options options{};
    options.sinks = 1 << 20;
    const stubscope::Perfmap map(options);
    assert(!map && map.error() == std::errc::invalid_argument);
    assert(!map.publish("lost", code, 1) && map.install("lost", "", 0).error() == map.error());
}

int main(int /*argc*/, char **argv) {
    replace_a_name();
    publish_an_object(argv[1]);
    outlive_the_perfmap();
    fail_to_open();
}
