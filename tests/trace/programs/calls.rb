# Calls work 100 times for each line, and answers it with "ok".
def work(n)
  sum = i = 0
  sum, i = sum + i % 7, i + 1 while i < n
  sum
end

$stdout.sync = true
begin
  100.times { work(100) }
  puts "ok"
end while gets
