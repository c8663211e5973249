// Records what the link step decided, as JSON, for `mvx explain`.

#ifndef MVX_TOOLS_LINK_EXPLANATION_H
#define MVX_TOOLS_LINK_EXPLANATION_H

#include "tools/link/LeftOut.h"
#include "tools/link/Lists.h"
#include "tools/link/Merge.h"
#include "llvm/Support/JSON.h"

namespace mvx {

class Explanation {
public:
  void addLists(llvm::ArrayRef<ListEntry> Entries);
  /// Before the units are merged.
  llvm::Error addReach(const Program &Whole, const Reach &Found);
  void addLeftOut(llvm::ArrayRef<LeftOutSlot> Slots);
  /// Before the members are instrumented.
  void addCallOuts(llvm::Module &Compartment);

  /// Once call-outs are requests and private locals have keys.
  void addCoverage(const Merged &Compartment);

  void writeTo(llvm::Module &Host);

private:
  void addInlined(const Reach &Found);
  void addOthers(const Program &Whole, const Reach &Found);

  llvm::json::Object Root{
      {"gates", llvm::json::Array()},    {"members", llvm::json::Array()},
      {"trusted", llvm::json::Array()},  {"callouts", llvm::json::Array()},
      {"left_out", llvm::json::Array()}, {"outside", llvm::json::Array()}};
};

} // namespace mvx

#endif
