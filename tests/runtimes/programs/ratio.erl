%% heavy does three times the work of light. Runs for the seconds of processor time given.
-module(ratio).
-export([main/1]).
-mode(compile).

heavy(0, Total) -> Total;
heavy(I, Total) -> heavy(I - 1, (Total * 31 + I) band 16#ffff).

light(0, Total) -> Total;
light(I, Total) -> light(I - 1, (Total * 31 + I) band 16#ffff).

milliseconds() -> element(1, statistics(runtime)).

driver(End, Total) ->
    case milliseconds() < End of
        true -> driver(End, light(30000, heavy(90000, Total)));
        false -> io:format("done~n")
    end.

main([Seconds]) -> driver(milliseconds() + 1000 * list_to_float(Seconds), 1).
