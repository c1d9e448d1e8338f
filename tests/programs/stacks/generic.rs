// SPDX-License-Identifier: GPL-2.0-or-later
// Spins in a generic over an array, whose name has a semicolon in it.
#[inline(never)]
fn churn<T: AsRef<[u64]>>(items: &T) -> u64 {
    let mut sum = 0u64;
    for _ in 0..100_000 {
        for item in items.as_ref() {
            sum = sum.wrapping_mul(31) ^ unsafe { std::ptr::read_volatile(item) };
        }
    }
    sum
}

fn main() {
    let start = std::time::Instant::now();
    let mut sum = 0;
    while start.elapsed().as_millis() < 200 {
        sum ^= churn(&[sum, 2, 3, 4]);
    }
    println!("{}", sum);
}
