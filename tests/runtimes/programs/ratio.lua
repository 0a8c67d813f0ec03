-- heavy does three times the work of light. Runs for the seconds of processor time given.
local band = require("bit").band

local function heavy(total)
    for i = 1, 90000 do total = band(total * 31 + i, 0xffff) end
    return total
end

local function light(total)
    for i = 1, 30000 do total = band(total * 31 + i, 0xffff) end
    return total
end

local total, finish = 1, os.clock() + tonumber(arg[1])
while os.clock() < finish do total = light(heavy(total)) end
print("done")
