// Virtual calls, member pointers, RTTI, lambdas, std::function, smart pointers
// and static locals, on objects that either side made.
//
// RUN: %like_plain -std=c++20

#include <cstdio>
#include <functional>
#include <memory>
#include <mvx.h>
#include <string>
#include <typeinfo>
#include <variant>
#include <vector>

namespace {

struct Shape {
  virtual ~Shape() { ++Destroyed; }
  virtual int area() const = 0;
  int twice() const { return 2 * area(); }
  static inline int Destroyed = 0;
};

struct Named {
  virtual ~Named() = default;
  virtual std::string name() const { return "named"; }
};

struct Square : virtual Shape, Named {
  explicit Square(int Side) : Side(Side) {}
  int area() const override { return Side * Side; }
  std::string name() const override { return "a square with a long name"; }
  int Side;
};

struct HostMade : Shape {
  MVX_TRUSTED int area() const override { return 5; }
};

using Method = int (Shape::*)() const;

struct Registry {
  std::vector<std::shared_ptr<Shape>> Shapes;
  std::vector<Method> Methods;
  std::vector<std::function<int(int)>> Callbacks;
};

int tripled(int Value) { return 3 * Value; }

const std::string &greeting() {
  static const std::string Text(40, 'g');
  return Text;
}

class Parser {
public:
  MVX_UNTRUSTED explicit Parser(int Start) : Sum(Start) {}
  virtual ~Parser() = default;

  MVX_UNTRUSTED virtual std::string use(Registry &All, Method Given) {
    std::string Names = greeting().substr(38);
    // NOLINTNEXTLINE(performance-for-range-copy): the copy counts references.
    for (std::shared_ptr<Shape> Each : All.Shapes) {
      Sum += (*Each.*Given)();
      for (Method Stored : All.Methods)
        Sum += (*Each.*Stored)();
      if (auto *Other = dynamic_cast<Named *>(Each.get()))
        Names += Other->name();
      Shape &Object = *Each;
      Sum += typeid(Object) == typeid(Square);
    }
    for (auto &Each : All.Callbacks)
      Sum += Each(2);

    auto Made = std::make_shared<Square>(Sum % 7);
    All.Shapes.erase(All.Shapes.begin());
    All.Shapes.push_back(Made);
    All.Methods.push_back(&Shape::twice);
    All.Callbacks.emplace_back([Weak = std::weak_ptr(Made), Names](int Value) {
      return Value + static_cast<int>(Names.size() + Weak.use_count());
    });
    return Names;
  }

  int Sum;
};

template <typename T>
MVX_UNTRUSTED std::unique_ptr<Shape> make(std::variant<T, std::string> From) {
  return std::make_unique<Square>(std::visit(
      [](const auto &Value) { return static_cast<int>(sizeof(Value)); }, From));
}

} // namespace

int main() {
  Registry All{{std::make_shared<Square>(3), std::make_shared<HostMade>()},
               {&Shape::area, &Shape::twice},
               {tripled, [Base = 4](int Value) { return Base + Value; }}};
  auto Reader = std::make_unique<Parser>(1);
  for (int Round = 0; Round < 20; ++Round) {
    std::string Names =
        Reader->use(All, Round % 2 ? &Shape::area : &Shape::twice);
    Registry Copy = All;
    All = Copy;
    std::printf("%s %d %d %d\n", Names.c_str(), Reader->Sum,
                All.Callbacks.back()(1),
                (*All.Shapes.back().*All.Methods.back())());
  }
  auto Lambda = [&](int Value) MVX_UNTRUSTED { return Value + Reader->Sum; };
  std::printf("%d %d %d\n", make<short>(short{1})->area(),
              make<int>("text")->area(), Lambda(1));
  std::printf("%d destroyed\n", Shape::Destroyed);
}
