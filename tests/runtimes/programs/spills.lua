-- A loop that keeps values across calls, so that its traces spill, and that has a side trace. Its
-- code is flushed now and then, so that other traces get its addresses.
local band, sin = require("bit").band, math.sin

local function work(count)
    local a, b, c, d, e = 0.1, 0.2, 0.3, 0.4, 0.5
    for x = 1, count do
        a, b, c, d, e = a * 0.5 + sin(x), b * 0.5 + a, c * 0.5 + b, d * 0.5 + c, e * 0.5 + d
        if band(x, 1) == 0 then
            local f, g, h, i, j, k = a + b, b + c, c + d, d + e, e + a, a + c
            e = sin(a) * f + sin(b) * g + sin(c) * h + i * j * k * 1e-3
        end
    end
    return a + b + c + d + e
end

local finish = os.clock() + tonumber(arg[1])
while os.clock() < finish do
    work(1e6)
    jit.flush()
end
