<?php
// SPDX-License-Identifier: GPL-2.0-or-later
// Usage: split.php SECONDS [READY_FILE]
//
// Two callers share one short function's time 1:3. Its loop calls nothing, so the VM never stores
// its position.
namespace App;

class Split
{
    public static function work(int $n): int
    {
        $total = 0;
        for ($i = 0; $i < $n; $i++) $total += $i * $i % 7; // HOT
        return $total;
    }

    public function one(int $n): int
    {
        return self::work($n); // ONE
    }

    public function three(int $n): int
    {
        return self::work($n); // THREE
    }
}

function cpu_seconds(): float
{
    $usage = getrusage();
    return $usage['ru_utime.tv_sec'] + $usage['ru_utime.tv_usec'] / 1e6;
}

$split = new Split;
if ($argc > 2) touch($argv[2]);
while (cpu_seconds() < $argv[1]) {
    for ($i = 0; $i < 500; $i++) {
        $split->one(500);
        $split->three(500);
        $split->three(500);
        $split->three(500);
    }
}
