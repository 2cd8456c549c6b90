// orders SECONDS: main calls serve, which calls checkout, which spins in price, inlined into it.
#include <chrono>
#include <cstdio>
#include <cstdlib>

namespace shop {
volatile long total;

template <typename Amount> struct Cart {
  __attribute__((always_inline)) void price(Amount step) const {
    for (int i = 0; i < 200000; i++)
      total = total + step;
  }

  __attribute__((noinline)) void checkout(Amount step) const { price(step); }
};

__attribute__((noinline)) void serve(std::chrono::duration<double> duration) {
  for (auto start = std::chrono::steady_clock::now(); std::chrono::steady_clock::now() - start < duration;)
    Cart<long>().checkout(3);
}
} // namespace shop

int main(int, char **argv) {
  std::puts("ready");
  std::fflush(stdout);
  shop::serve(std::chrono::duration<double>(std::atof(argv[1])));
  return 0;
}
