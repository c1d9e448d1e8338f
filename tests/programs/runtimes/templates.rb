# SPDX-License-Identifier: GPL-2.0-or-later
# Usage: templates.rb ROUNDS
#
# Compiles, runs and frees code that differs only in the middle of its path, and in what it calls.
def spin
  i = 0
  i += 1 while i < 100_000
end

def one = spin
def two = spin

def render(name)
  eval("-> { #{name} }", TOPLEVEL_BINDING, "/a/path/too/long/for/a/slot/#{name}/of/each/template.rb").call
end

srand 1
ARGV[0].to_i.times do
  render(%w[one two].sample)
  GC.start
end
