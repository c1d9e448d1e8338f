# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: split.rb SECONDS [READY_FILE]
#
# Two callers share one short method's time 1:3.
module App
  class Split
    def self.work(n)
      total = i = 0
      total += (i += 1) * i % 7 while i < n # HOT
      total
    end

    def one(n)
      Split.work(n) # ONE
    end

    def three(n)
      Split.work(n) # THREE
    end
  end
end

split = App::Split.new
File.write(ARGV[1], "") if ARGV[1]
while Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) < ARGV[0].to_f
  100.times do
    split.one(500)
    split.three(500)
    split.three(500)
    split.three(500)
  end
end
