// SPDX-License-Identifier: GPL-2.0-or-later
// Works in a Boost.Context fiber whose stack was full of stale return addresses.
// With an argument, it does nothing but switch.
#include <algorithm>
#include <boost/context/fiber.hpp>

extern "C" {
#include "spin.h"
}

namespace context = boost::context;

struct used_stack {
	context::stack_context allocate()
	{
		static void *words[16 << 10];
		context::stack_context stack;

		std::fill(std::begin(words), std::end(words), __builtin_return_address(0));
		stack.size = sizeof(words);
		stack.sp = std::end(words);
		return stack;
	}
	void deallocate(context::stack_context &) {}
};

extern "C" FUNCTION void in_fiber()
{
	spin();
	KEEP(0);
}

int main(int argc, char **)
{
	bool is_over = false;
	context::fiber fiber(std::allocator_arg, used_stack(), [&](context::fiber &&home) {
		for (; !is_over; home = std::move(home).resume())
			if (argc == 1)
				in_fiber();
		return std::move(home);
	});

	FOR_MS(200)
	for (int i = 0; i < (argc == 1 ? 1 : 10000); i++)
		fiber = std::move(fiber).resume();
	is_over = true;
	std::move(fiber).resume();
}
