# heavy does three times the work of light. Runs for the seconds of processor time given.
@noinline function heavy(total)
    for i in 1:90000
        total = xor(total * 31, i) & 0xffff
    end
    total
end

@noinline function light(total)
    for i in 1:30000
        total = xor(total * 31, i) & 0xffff
    end
    total
end

now() = ccall(:clock, Clong, ()) / 1e6

@noinline function driver(seconds)
    total, finish = 1, now() + seconds
    while now() < finish
        total = light(heavy(total))
    end
    total
end

driver(parse(Float64, ARGS[1]))
println("done")
