// Describes gates, members, call-outs and lists.

#include "tools/link/Explanation.h"
#include "llvm-passes/Compartment.h"
#include "llvm-passes/Handlers.h"
#include "llvm-passes/Names.h"
#include "llvm-passes/Unit.h"
#include "tools/link/Coverage.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"

#include <set>

using namespace llvm;

namespace mvx {

/// File names and symbols need not be UTF-8.
static json::Value text(StringRef Bytes) {
  return json::isUTF8(Bytes) ? Bytes.str() : json::fixUTF8(Bytes);
}

static json::Object reference(StringRef Name, const llvm::Module &In) {
  return json::Object{{"name", text(Name)},
                      {"unit", text(In.getSourceFileName())}};
}

static json::Object reference(const GlobalObject &Symbol) {
  return reference(sourceName(Symbol.getName()), *Symbol.getParent());
}

static void addPlace(json::Object &Described, const DISubprogram *Source) {
  if (!Source)
    return;
  Described["file"] = text(Source->getFilename());
  Described["line"] = Source->getLine();
}

static json::Object describe(const GlobalObject &Symbol,
                             const GlobalObject *From) {
  json::Object Described = reference(Symbol);
  if (const auto *F = dyn_cast<Function>(&Symbol))
    addPlace(Described, F->getSubprogram());
  if (From)
    Described["from"] = reference(*From);
  return Described;
}

static Expected<json::Object> describeGate(const Function &Stub) {
  Function &Body = *partOfGate(Stub, symbol::BodySuffix);
  json::Object Gate = describe(Body, nullptr);
  Gate["declared"] = true;
  for (auto [Key, Suffix] : {std::pair("handler", symbol::HandlerSuffix),
                             std::pair("pointer_list", symbol::PointersSuffix)})
    if (Function *Part = partOfGate(Stub, Suffix)) {
      if (Error Failure = Part->materialize())
        return Failure;
      std::string Code;
      raw_string_ostream(Code) << *Part;
      Gate[Key] = text(StringRef(Code).substr(Code.find("define")));
    }
  return Gate;
}

void Explanation::addLists(ArrayRef<ListEntry> Entries) {
  json::Array Described;
  for (const ListEntry &Each : Entries)
    Described.push_back(json::Object{{"file", text(Each.File)},
                                     {"line", Each.Line},
                                     {"entry", text(Each.Text)},
                                     {"matched", Each.Matched}});
  Root["list_entries"] = std::move(Described);
}

Error Explanation::addReach(const Program &Whole, const Reach &Found) {
  for (const Function *Stub : Found.Gates) {
    Expected<json::Object> Gate = describeGate(*Stub);
    if (!Gate)
      return Gate.takeError();
    Root.getArray("gates")->push_back(std::move(*Gate));
  }
  for (Function *F : Found.Stored)
    if (needsPromotion(*F)) {
      json::Object Gate = describe(*F, Found.Members.lookup(F));
      Gate["declared"] = false;
      Root.getArray("gates")->push_back(std::move(Gate));
    }

  for (auto [Member, From] : Found.Members) {
    const auto *Table = dyn_cast<GlobalVariable>(Member);
    if (Table ? !Table->getInitializer()->needsRelocation()
              : Member->getName().ends_with(symbol::HandlerSuffix))
      continue;
    json::Object Described = describe(*Member, From);
    Described["kind"] = Table ? "table" : "function";
    Root.getArray("members")->push_back(std::move(Described));
  }
  for (auto [Stop, From] : Found.Stops) {
    // Its place is stored with its body.
    if (Error Failure = Stop->materialize())
      return Failure;
    Root.getArray("trusted")->push_back(describe(*Stop, From));
  }
  addInlined(Found);
  addOthers(Whole, Found);
  return Error::success();
}

/// Only debug locations still tell of what was inlined into the members.
void Explanation::addInlined(const Reach &Found) {
  // Each unit has its own description of a function from a header.
  std::set<std::tuple<StringRef, StringRef, unsigned>> Listed;
  auto IsNew = [&](const DISubprogram &Source) {
    return Listed
        .emplace(Source.getName(), Source.getFilename(), Source.getLine())
        .second;
  };
  std::vector<const Function *> Functions;
  for (const GlobalObject *Member : make_first_range(Found.Members))
    if (const auto *F = dyn_cast<Function>(Member); F && F->getSubprogram()) {
      Functions.push_back(F);
      IsNew(*F->getSubprogram());
    }

  for (const Function *F : Functions)
    for (const Instruction &I : instructions(*F))
      for (const DILocation *Place = I.getDebugLoc();
           Place && Place->getInlinedAt(); Place = Place->getInlinedAt()) {
        const DISubprogram *Source = Place->getScope()->getSubprogram();
        if (Source->getName().empty() || !IsNew(*Source))
          continue;
        json::Object Described = reference(Source->getName(), *F->getParent());
        addPlace(Described, Source);
        Described["kind"] = "function";
        Described["inlined"] = true;
        Described["from"] = reference(*F);
        Root.getArray("members")->push_back(std::move(Described));
      }
}

void Explanation::addOthers(const Program &Whole, const Reach &Found) {
  std::set<std::string> NoBitcode;
  for (const Unit &Each : Whole.Units)
    for (Function &F : *Each.IR) {
      if (F.isIntrinsic() || F.getName().contains(".mvx.") ||
          F.getName().starts_with(symbol::RuntimePrefix))
        continue;
      if (!Whole.definitionOf(F))
        NoBitcode.insert(sourceName(F.getName()));
      if (!Whole.prevails(F) || Found.Members.contains(&F) ||
          Found.Stops.contains(&F) || F.hasFnAttribute(attr::Gate))
        continue;
      if (Whole.isTrusted(F))
        Root.getArray("trusted")->push_back(describe(F, nullptr));
      else
        Root.getArray("outside")->push_back(text(sourceName(F.getName())));
    }
  Root["no_bitcode"] = json::Array(map_range(NoBitcode, text));
}

void Explanation::addLeftOut(ArrayRef<LeftOutSlot> Slots) {
  for (const LeftOutSlot &Each : Slots) {
    json::Object Caller = reference(*Each.Call->getFunction());
    auto [File, Line] = Each.fileAndLine();
    Caller["file"] = text(File);
    Caller["line"] = Line;
    json::Array Functions;
    for (const Function *F : Each.Functions) {
      json::Object Described = reference(*F);
      Described["entry"] = text(listEntryFor(*F));
      Functions.push_back(std::move(Described));
    }
    Root.getArray("left_out")
        ->push_back(json::Object{{"slot", text(Each.Slot)},
                                 {"caller", std::move(Caller)},
                                 {"functions", std::move(Functions)}});
  }
}

void Explanation::addCallOuts(llvm::Module &Compartment) {
  static constexpr StringLiteral Classes[] = {"local", "forwarded", "checked",
                                              "opaque"};
  std::map<std::string, std::pair<u16, std::set<std::string>>> Callers;
  // The local functions have joined the members, but are not the user's.
  StringSet<> Own;
  for (const json::Value &Member : *Root.getArray("members"))
    Own.insert(*Member.getAsObject()->getString("name"));
  for (const Function *F : members(Compartment)) {
    std::string Caller = text(sourceName(F->getName())).getAsString()->str();
    if (!Own.contains(Caller))
      continue;
    for (const Instruction &I : instructions(*F)) {
      const auto *Call = dyn_cast<CallBase>(&I);
      const Function *Callee = Call ? calleeOf(*Call) : nullptr;
      if (!Callee || !isHostFunction(*Callee))
        continue;
      auto &[Row, Names] = Callers[sourceName(Callee->getName())];
      Row = rowOf(*Callee);
      Names.insert(Caller);
    }
  }
  for (const auto &[Name, Made] : Callers)
    Root.getArray("callouts")
        ->push_back(json::Object{
            {"name", text(Name)},
            {"class", Classes[static_cast<u8>(callOut(Made.first).Class)]},
            {"callers", json::Array(map_range(Made.second, text))}});
}

void Explanation::addCoverage(const Merged &Compartment) {
  // Both list the declared gates first, in the same order.
  for (json::Value &Described : *Root.getArray("gates")) {
    size_t Index = &Described - Root.getArray("gates")->data();
    json::Object &Gate = *Described.getAsObject();
    const MergedGate *Each = &Compartment.Gates[Index];
    if (!*Gate.getBoolean("declared"))
      Each = &*find_if(Compartment.Gates, [&](const MergedGate &Other) {
        return text(Other.Name) == Gate["name"];
      });
    Coverage Found = coverageOf(*Each->Handler);
    Gate["locals"] = Found.Locals;
    Gate["local_bytes"] = Found.LocalBytes;
    Gate["private_locals"] = Found.PrivateLocals;
    Gate["private_bytes"] = Found.PrivateBytes;
    Gate["recovers"] = Each->Recovery.has_value();
    Gate["commits"] = json::Array(map_range(Found.Commits, text));
  }
}

void Explanation::writeTo(llvm::Module &Host) {
  Root["version"] = ProtocolVersion;
  std::string Text;
  raw_string_ostream(Text) << json::Value(std::move(Root));
  appendSection(Host, ExplanationSection + ",\"\",@progbits", Text);
}

} // namespace mvx
