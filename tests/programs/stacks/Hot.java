// SPDX-License-Identifier: GPL-2.0-or-later
public class Hot {
    static long churn(long x) {
        for (int i = 0; i < 100000; i++)
            x = x * 31 + (x >> 7);
        return x;
    }

    public static void main(String[] arguments) {
        long sum = 1, end = System.nanoTime() + 1000000000L;
        while (System.nanoTime() < end)
            sum += churn(sum);
        System.out.println(sum);
    }
}
