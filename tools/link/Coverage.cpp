// Walks the members that a gate can reach.

#include "tools/link/Coverage.h"
#include "llvm-passes/Compartment.h"
#include "llvm-passes/Names.h"
#include "tools/link/Program.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace mvx {

/// Empty if the request never commits.
static std::string whyItCommits(const CallBase &Request) {
  StringRef Name = calleeOf(Request) ? calleeOf(Request)->getName() : "";
  if (Name == "__mvx_commit")
    return "a memory barrier";
  if (Name == "__mvx_refresh")
    return "a volatile load, if its line was written";
  if (!is_contained({"__mvx_call", "__mvx_operate", "__mvx_setjump"}, Name))
    return "";
  auto *Row = dyn_cast<ConstantInt>(Request.getArgOperand(1));
  if (!Row)
    return "a call through a pointer, if it leaves the compartment";
  const CallOut &Known = callOut(Row->getZExtValue());
  if (Name == "__mvx_operate")
    return Known.Class == CallClass::Opaque
               ? "an atomic, a volatile store or inline assembly"
               : "";
  std::string Callee = sourceName(Request.getArgOperand(2)->getName());
  if (Known.Does == Role::Signals)
    return Callee + ", if the process has threads or shared memory";
  if (Known.Does == Role::UsesFile)
    return Callee + ", if the process has mapped a file shared";
  return Known.Class == CallClass::Opaque ? Callee : "";
}

Coverage coverageOf(Function &Handler) {
  Coverage Found;
  StringSet<> Listed;
  for (Function *F : membersReachedFrom(&Handler))
    for (Instruction &I : instructions(*F)) {
      if (auto *Local = dyn_cast<AllocaInst>(&I);
          Local && !Local->hasMetadata(md::Private)) {
        u64 Size = Local->getAllocationSize(F->getDataLayout())
                       .value_or(TypeSize::getFixed(0));
        bool Private = Local->hasMetadata(md::Key);
        ++Found.Locals;
        Found.LocalBytes += Size;
        Found.PrivateLocals += Private;
        Found.PrivateBytes += Private ? Size : 0;
      }
      // The local functions commit only once the gate has.
      auto *Call = dyn_cast<CallBase>(&I);
      std::string Why = Call && I.getDebugLoc() ? whyItCommits(*Call) : "";
      if (!Why.empty() && Listed.insert(Why).second)
        Found.Commits.push_back((Why + " (" + I.getDebugLoc()->getFilename() +
                                 ":" + Twine(I.getDebugLoc().getLine()) +
                                 " in " + sourceName(F->getName()) + ")")
                                    .str());
    }
  return Found;
}

} // namespace mvx
