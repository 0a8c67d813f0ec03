<?php
// heavy does three times the work of light. Runs for the seconds of processor time given.
function heavy($total) {
    for ($i = 0; $i < 90000; $i++) $total = ($total * 31 + $i) & 0xffff;
    return $total;
}

function light($total) {
    for ($i = 0; $i < 30000; $i++) $total = ($total * 31 + $i) & 0xffff;
    return $total;
}

function now() {
    $usage = getrusage();
    return $usage["ru_utime.tv_sec"] + $usage["ru_utime.tv_usec"] / 1e6;
}

function driver($end) {
    for ($total = 1; now() < $end;) $total = light(heavy($total));
}

driver(now() + (float)$argv[1]);
echo "done\n";
