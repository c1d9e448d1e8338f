<?php
// SPDX-License-Identifier: GPL-2.0-or-later
// Usage: stops.php COUNT
//
// Takes random ways to stop(), which prints debug_backtrace() as a folded stack, and then spins.
// At the end it reads the file "linger".
namespace App;

function cpu_time(): int
{
    $u = getrusage();
    return ($u['ru_utime.tv_sec'] + $u['ru_stime.tv_sec']) * 1000000 + $u['ru_utime.tv_usec'] + $u['ru_stime.tv_usec'];
}

function spin(): void
{
    for ($end = cpu_time() + 4000; cpu_time() < $end;) for ($i = 0; $i < 5000; $i++);
}

function name_of(array $call): string
{
    $name = $call['function'];
    if (in_array($name, ['eval', 'include'])) return '{main}';
    if (str_contains($name, '{closure')) $name = '{closure}';
    return isset($call['class']) ? strtok($call['class'], "\0") . "::$name" : $name;
}

// Each entry has a function, and the place from which it was called.
function folded(array $calls): string
{
    $frames = [];
    foreach ($calls as $i => $call) {
        $caller = isset($calls[$i + 1]) ? name_of($calls[$i + 1]) : '{main}';
        $frames[] = $caller . (isset($call['file']) ? ' (' . basename($call['file']) . ":$call[line])" : '');
    }
    return implode(';', array_reverse($frames));
}

function stop(): void
{
    echo folded(debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS)), "\n";
    spin();
}

function inner(int $depth): \Generator
{
    yield 1;
    go($depth);
}

function middle(int $depth): \Generator
{
    yield from inner($depth);
}

function outer(int $depth): \Generator
{
    yield from middle($depth);
}

trait Shared
{
    public function shared(int $depth): void
    {
        go($depth);
    }
}

class Base
{
    public static function inherited(int $depth): void
    {
        (function () use ($depth) {
            go($depth);
        })();
    }
}

class Ways extends Base
{
    use Shared;

    public function __construct(private ?int $last = null)
    {
    }

    public function __destruct()
    {
        if ($this->last !== null) go($this->last);
    }

    public function __get(string $depth): void
    {
        go((int)$depth);
    }

    public function __call(string $name, array $arguments): void
    {
        go($arguments[0]);
    }
}

function go(int $depth): void
{
    if (!$depth--) {
        stop();
        return;
    }
    switch (mt_rand(0, 13)) {
    case 0: go($depth); break;
    case 1: array_map('App\go', [$depth]); break;
    case 2: $pair = [1, 2]; usort($pair, fn() => go($depth) ?? 0); break;
    case 3: foreach (inner($depth) as $_); break;
    case 4: iterator_to_array(outer($depth)); break;
    case 5: (new Ways)->shared($depth); break;
    case 6: Ways::inherited($depth); break;
    case 7: $ways = new Ways($depth); $ways = null; break;
    case 8: (new Ways)->$depth; break;
    case 9: (new Ways)->missing($depth); break;
    case 10: eval('App\go($depth);'); break;
    case 11: (new class { function call($depth) { go($depth); } })->call($depth); break;
    case 12: preg_replace_callback('/a/', fn() => go($depth), 'a'); break;
    case 13:
        $fiber = new \Fiber(function () use ($depth) {
            \Fiber::suspend();
            go($depth);
        });
        try {
            $fiber->start();
            $fiber->resume();
        } catch (\FiberError) { // Before 8.4, a destructor cannot switch fibers.
            go($depth);
        }
    }
}

mt_srand(1);
for ($i = 0; $i < $argv[1]; $i++) go(1 + $i % 5);
file_get_contents("linger");
