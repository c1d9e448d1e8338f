# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: churn.rb SECONDS
#
# Threads make classes, run them for a moment, and drop them. All that has the number N is in the
# file N.rb, and calls nothing with another number.
def source(n) = <<~RUBY
  class Job#{n}
    def outer#{n} = 4.times { inner#{n} }
    def inner#{n}
      i = 0
      i += 1 while i < 20_000
    end
  end
  -> { Job#{n}.new.outer#{n} }
RUBY

def run(n)
  eval(source(n), TOPLEVEL_BINDING, "#{n}.rb").call
  eval("1.times { Job#{n}.new.inner#{n} }", binding, "#{n}.rb")
  Object.send(:remove_const, "Job#{n}")
end

n = 10_000
while Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) < ARGV[0].to_f
  Array.new(4) { Thread.new(n += 1) { |mine| run(mine) } }.each(&:join)
  n % 128 == 0 ? GC.compact : GC.start if n % 16 == 0
end
