// Exceptions thrown inside, into, through and out of a gate, and the forced
// unwinding of a thread that exits.
//
// RUN: %like_plain -std=c++14 -pthread

#include <cstdio>
#include <exception>
#include <mvx.h>
#include <pthread.h>
#include <stdexcept>
#include <string>
#include <vector>

static std::string Log;

struct Scope {
  explicit Scope(char Name) : Name(Name) {}
  ~Scope() {
    Log += std::uncaught_exception() ? '!' : '~';
    Log += Name;
  }
  char Name;
};

struct Padding {
  virtual ~Padding() = default;
  long Unused = 0;
};
struct Detailed : Padding, std::runtime_error {
  Detailed() : std::runtime_error("detailed") {}
  Scope Inner{'e'};
};

__attribute__((noinline)) static void fail(int Way) {
  Scope Here('f');
  if (Way == 0)
    throw 7;
  if (Way == 1)
    throw Detailed();
  if (Way == 2)
    Log += std::vector<char>().at(3);
  if (Way == 3)
    Log.reserve(size_t{1} << 60);
  if (Way == 4)
    throw "text";
}

MVX_TRUSTED void failInHost(int Way) { fail(Way); }
MVX_UNTRUSTED void failInGate(int Way) { fail(Way); }
MVX_TRUSTED void failFurtherIn(int Way) {
  Scope Here('h');
  failInGate(Way);
}

#pragma clang diagnostic ignored "-Wdynamic-exception-spec"
static void specified(int Way, void (*Fail)(int)) throw(int, std::exception,
                                                        const char *) {
  Fail(Way);
}

MVX_UNTRUSTED std::exception_ptr handle(int Way, void (*Fail)(int)) {
  Scope Outer('o');
  try {
    try {
      Scope Inner('i');
      specified(Way, Fail);
    } catch (int Number) {
      Log += std::to_string(Number);
      throw;
    } catch (const std::logic_error &) {
      std::throw_with_nested(std::range_error("nested"));
    }
  } catch (const std::runtime_error &Error) {
    Log += Error.what();
    return std::current_exception();
  } catch (const std::bad_alloc &) {
    Log += "no memory";
  }
  return nullptr;
}

MVX_UNTRUSTED void exitThread() {
  Scope Here('t');
  try {
    pthread_exit(nullptr);
  } catch (...) {
    Log += "forced";
    throw;
  }
}

int main() {
  for (void (*Fail)(int) : {fail, failInHost, failInGate, failFurtherIn})
    for (int Way = 0; Way < 6; ++Way) {
      try {
        if (std::exception_ptr Kept = handle(Way, Fail))
          std::rethrow_exception(Kept);
      } catch (const std::exception &Error) {
        Log += Error.what();
      } catch (...) {
        Log += "other";
      }
      std::printf("%s\n", Log.c_str());
      Log.clear();
    }

  pthread_t Thread{};
  pthread_create(
      &Thread, nullptr,
      [](void *) -> void * {
        Scope Here('s');
        exitThread();
        return nullptr;
      },
      nullptr);
  pthread_join(Thread, nullptr);
  std::printf("%s\n", Log.c_str());
}
