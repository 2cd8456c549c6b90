// C++ with templates, lambdas and standard containers, which inlines deeply.
#include <algorithm>
#include <array>
#include <cstdio>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <vector>

namespace catalog {
struct Shelf {
  long books = 0;
  std::shared_mutex lock;
};

struct Room {
  std::mutex door;
  std::array<Shelf, 4> shelves;
} room;

template <typename Title> class Index {
  std::map<Title, int> pages;

public:
  __attribute__((noinline)) int add(std::vector<Title> titles) {
    std::lock_guard<std::mutex> guard(room.door);
    std::sort(titles.begin(), titles.end(), [](const Title &a, const Title &b) { return a.size() < b.size(); });
    for (const Title &title : titles)
      pages[title]++;
    return pages.size();
  }
};
} // namespace catalog

int main(int argc, char **argv) {
  catalog::Index<std::string>().add({argv, argv + argc});
  std::printf("%p %p\n", &catalog::room.door, &catalog::room.shelves[2].lock);
  std::fflush(stdout);
  return std::getchar();
}
