"""functions.py N: makes N functions, and runs each for about half a millisecond."""
import sys

scope = {}
for number in range(int(sys.argv[1])):
    exec(f"def f{number}():\n for i in range(20000): i * i", scope)
    scope[f"f{number}"]()
