# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: stops.rb COUNT
#
# Takes random ways to stop, which prints caller_locations as a folded stack, and then spins. Half
# of the stops are in a forked child. At the end it reads the file "linger".
$stdout.sync = true

def cpu_time = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

def spin
  finish = cpu_time + 0.004
  while cpu_time < finish
    i = 0
    i += 1 while i < 5000
  end
end

def stop
  puts caller_locations.reverse.map { |at| "#{at.label} (#{File.basename(at.path.to_s)}:#{at.lineno})" }.join(";")
  spin
end

module App
  module Shared
    def shared(depth)
      go(depth)
    end
  end

  class Ways
    include Shared
    include Comparable

    def initialize(depth = nil)
      @depth = depth
    end

    def self.of_class(depth)
      go(depth)
    end

    def <=>(_other)
      go(@depth)
      0
    end

    def method_missing(_name, depth)
      go(depth)
    end

    define_method(:defined) { |depth| go(depth) }

    def original(depth)
      "a" =~ /a/
      [1].each { [2].map { go(depth) } }
    end
    alias other original

    def rescuing(depth)
      raise "on purpose"
    rescue RuntimeError
      go(depth)
    end

    # Its lines are in several blocks of the index.
    class_eval "def long(depth)\n#{"depth += 0\n" * 200}go(depth)\n#{"depth += 0\n" * 9}end", "long.rb"

    def a_method_whose_name_is_too_long_for_its_string_to_hold_it(depth) = go(depth)
  end
end

def go(depth)
  return stop if (depth -= 1) < 0

  ways = App::Ways.new(depth)
  case rand(16)
  when 0 then go(depth)
  when 1 then ways.shared(depth)
  when 2 then App::Ways.of_class(depth)
  when 3 then [ways, App::Ways.new(depth)].sort
  when 4 then ways.missing(depth)
  when 5 then ways.defined(depth)
  when 6 then ways.other(depth)
  when 7 then ways.rescuing(depth)
  when 8 then ways.long(depth)
  when 9 then ways.a_method_whose_name_is_too_long_for_its_string_to_hold_it(depth)
  when 10 then Thread.new { go(depth) }.join
  when 11 then Fiber.new { go(depth) }.resume
  when 12 then eval("go(depth)", binding, "evaluated.rb")
  when 13 then Class.new { def call(depth) = go(depth) }.new.call(depth)
  when 14 then (1..1).each_with_index { go(depth) }
  when 15 then -> { go(depth) }.call
  end
end

child = fork
srand(child ? 1 : 2)
(ARGV[0].to_i / 2).times { |i| go(1 + i % 5) }
exit unless child
Process.wait
File.read("linger")
