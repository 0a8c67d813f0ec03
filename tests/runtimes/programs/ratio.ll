; heavy does three times the work of light, for 1.5 seconds of processor time.
; A round is many samples long, or it could keep step with the timer.
; gdb's list has no times, so main pauses while its code is unnamed: at its start and its end.
declare i64 @clock()
declare i32 @usleep(i32)

define i64 @heavy(i64 %seed) noinline uwtable {
start:
  br label %loop
loop:
  %i = phi i64 [0, %start], [%next, %loop]
  %x = phi i64 [%seed, %start], [%mixed, %loop]
  %square = mul i64 %x, %x
  %mixed = xor i64 %square, %i
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, 3000000
  br i1 %more, label %loop, label %done
done:
  ret i64 %mixed
}

define i64 @light(i64 %seed) noinline uwtable {
start:
  br label %loop
loop:
  %i = phi i64 [0, %start], [%next, %loop]
  %x = phi i64 [%seed, %start], [%mixed, %loop]
  %square = mul i64 %x, %x
  %mixed = xor i64 %square, %i
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, 1000000
  br i1 %more, label %loop, label %done
done:
  ret i64 %mixed
}

define i32 @main() uwtable {
start:
  call i32 @usleep(i32 250000)
  br label %loop
loop:
  %seed = phi i64 [3, %start], [%second, %loop]
  %first = call i64 @heavy(i64 %seed)
  %second = call i64 @light(i64 %first)
  %used = call i64 @clock()
  %more = icmp ult i64 %used, 1500000
  br i1 %more, label %loop, label %done
done:
  call i32 @usleep(i32 250000)
  ret i32 0
}
