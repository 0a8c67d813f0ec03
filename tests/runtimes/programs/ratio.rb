# heavy does three times the work of light. Runs for the seconds of processor time given.
# The steps wait for each other, so the loops' alignment does not matter.
def heavy(total)
  i = 0
  total = (((total + i & 0xffff) + i & 0xffff) + i & 0xffff) + i & 0xffff while (i += 1) <= 30_000
  total
end

def light(total)
  i = 0
  total = (((total + i & 0xffff) + i & 0xffff) + i & 0xffff) + i & 0xffff while (i += 1) <= 10_000
  total
end

def driver = light(heavy(1))
def now = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)

finish = now + ARGV[0].to_f
driver while now < finish
puts "done"
