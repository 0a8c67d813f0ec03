-- Run from LUA_INIT under `stubscope record`: publishes each trace through libperfmap.
local library_path = ...
local ffi, util = require("ffi"), require("jit.util")
local format, pcall = string.format, pcall

-- All Lua code shares the declarations, so ours have names of their own.
ffi.cdef([[
struct stubscope_options { size_t size; uint32_t sinks; };
struct stubscope_step { uint32_t offset, rule, reg; int32_t value; };
struct stubscope_details {
    size_t size, unused[4];
    const struct stubscope_step *frame;
    size_t frame_step_count;
};
struct stubscope_symbol {
    const char *group, *name;
    intptr_t code;
    size_t size;
    uint32_t index, kind, flags;
    uint64_t time_ns;
    const struct stubscope_details *details;
};
int stubscope_open(const struct stubscope_options *, void **) asm("perfmap_open");
int stubscope_publish(void *, const struct stubscope_symbol *, size_t) asm("perfmap_publish_batch");
]])
local JOURNAL_AND_JITDUMP, UNWIND_FOR_TOOLS = 5, 4
local ADDRESS, SAVED, SP = 0, 1, 7
local sinks = os.getenv("STUBSCOPE_SINKS") and 0 or JOURNAL_AND_JITDUMP

-- On x86-64 a trace runs in the interpreter's frame, which it may extend for its spills.
local INTERPRETER_FRAME = 96
local SAVED_REGISTERS = {6, 3, 15, 14} -- by DWARF's numbers, from the return address down

local function word(value)
    return ffi.string(ffi.new("int32_t[1]", value), 4)
end

local function add_to_sp(value)
    return value >= -128 and value < 128 and "\72\131\196" .. word(value):sub(1, 1)
        or "\72\129\196" .. word(value)
end

-- A trace extends the frame right before it stores its number as the VM's state. Returns the offset
-- of that store and the bytes added, or nothing for code that looks otherwise.
local function extension_of(code, trace)
    local number = word(trace):gsub("%W", function(c) return c == "\0" and "%z" or "%" .. c end)
    local store = code:find("\65\199\134...." .. number) or code:find("\199\4%%...." .. number)
    if not store then return end
    local head = code:sub(1, store - 1)
    local short, long = head:match("\72\131\196(.)$"), head:match("\72\129\196(....)$")
    if not (short or long) then return store - 1, 0 end
    return store - 1, -ffi.cast(short and "const int8_t *" or "const int32_t *", short or long)[0]
end

local spills = {} -- by trace: the bytes of its own and its parents'

local function steps_of(code, trace, parent)
    local inherited = not parent and 0 or spills[parent]
    local offset, added = extension_of(code, trace)
    local spill = inherited and added and inherited + added
    spills[trace] = spill
    if not spill then return end
    local steps = {{0, ADDRESS, SP, INTERPRETER_FRAME + inherited}}
    for i = 1, #SAVED_REGISTERS do steps[i + 1] = {0, SAVED, SAVED_REGISTERS[i], -8 - 8 * i} end
    steps[#steps + 1] = {offset, ADDRESS, SP, INTERPRETER_FRAME + spill}
    local _, released = code:find(add_to_sp(spill), offset + 1, true)
    if spill > 0 and released then
        steps[#steps + 1] = {released, ADDRESS, SP, INTERPRETER_FRAME}
    end
    return steps
end

local library, handle

local function publish(trace, place, parent)
    if not handle then
        handle = ffi.new("void *[1]")
        library = ffi.load(library_path)
        local options = "struct stubscope_options"
        library.stubscope_open(ffi.new(options, ffi.sizeof(options), sinks), handle)
    end
    if handle[0] == nil then return end
    local code, address = util.tracemc(trace)
    local name = format("TRACE_%d::%s", trace, place)
    local symbol = ffi.new("struct stubscope_symbol", {name = name, code = address, size = #code})
    local steps = ffi.arch == "x64" and steps_of(code, trace, parent)
    local frame = steps and ffi.new("struct stubscope_step[?]", #steps, steps)
    local details = steps and ffi.new("struct stubscope_details", {
        size = ffi.sizeof("struct stubscope_details"), frame = frame, frame_step_count = #steps,
    })
    symbol.flags, symbol.details = UNWIND_FOR_TOOLS, details or nil
    library.stubscope_publish(handle[0], symbol, 1)
    return name, frame, details -- so that they live through the call
end

local place, parent

jit.attach(function(event, trace, func, pc, from_trace, from_exit)
    if event == "start" then
        local info = util.funcinfo(func, pc)
        place = info.loc or "[builtin]"
        parent = from_exit and from_exit >= 0 and from_trace -- a stitched trace has no exit
    elseif event == "stop" then
        pcall(publish, trace, place, parent)
    end
end, "trace")
