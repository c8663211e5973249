// Containers, strings, streams, regular expressions and coroutines.
//
// RUN: %like_plain -std=c++20

#include <algorithm>
#include <any>
#include <coroutine>
#include <deque>
#include <iomanip>
#include <iostream>
#include <list>
#include <map>
#include <mutex>
#include <mvx.h>
#include <regex>
#include <sstream>
#include <unordered_map>

using Index = std::map<std::string, std::list<double>>;

struct Counter {
  // NOLINTBEGIN(readability-identifier-naming)
  struct promise_type {
    Counter get_return_object() {
      return {std::coroutine_handle<promise_type>::from_promise(*this)};
    }
    std::suspend_always initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    std::suspend_always yield_value(int Next) {
      Value = Next;
      return {};
    }
    void unhandled_exception() {}
    int Value = 0;
  };
  // NOLINTEND(readability-identifier-naming)

  int next() const {
    Handle.resume();
    return Handle.promise().Value;
  }
  std::coroutine_handle<promise_type> Handle;
};

static Counter squares() {
  for (int I = 1;; ++I)
    co_yield I *I;
}

MVX_UNTRUSTED Counter parse(std::istream &Input, Index &Into, std::any &Note) {
  static std::mutex Lock;
  static thread_local std::deque<std::string> History;
  std::scoped_lock Held(Lock);
  const std::regex Pattern(R"((\w+)\s*=\s*([0-9.]+))");
  std::unordered_map<std::string, int> Counts;
  for (std::string Line; std::getline(Input, Line);)
    if (std::smatch Parts; std::regex_search(Line, Parts, Pattern)) {
      Into[Parts[1]].push_back(std::stod(Parts[2]));
      History.push_front(Line + std::to_string(++Counts[Parts[1]]));
    }
  std::ranges::sort(History);

  std::ostringstream Text;
  Text << std::setw(20) << History.front() << std::hex << ' ' << History.size()
       << ' ' << std::any_cast<int>(Note);
  std::cout << Text.str() << '\n';
  Note = Text.str();
  Counter Made = squares();
  Made.next();
  return Made;
}

int main() {
  Index Values{{"kept", {1}}};
  for (int Round = 0; Round < 3; ++Round) {
    std::stringstream Input;
    for (int I = 0; I < 100; ++I)
      Input << "key" << I % 7 << " = " << I / 4.0 << "\nnoise\n";
    std::any Note = Round;
    Counter Made = parse(Input, Values, Note);
    std::cout << std::any_cast<std::string>(Note).size() << ' ' << Made.next()
              << '\n';
    Made.Handle.destroy();
  }
  for (auto &[Key, List] : Values)
    std::cout << Key << ' ' << List.size() << ' ' << List.back() << '\n';
}
