// Describes the compartment to the runtime.

#include "tools/link/Manifest.h"
#include "llvm-passes/Compartment.h"
#include "llvm-passes/Names.h"
#include "llvm-passes/Unit.h"
#include "llvm-passes/Words.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace mvx {
namespace {

class Writer {
public:
  explicit Writer(llvm::Module &M) : M(M) {}

  Constant *word(u64 Value) const {
    return ConstantInt::get(Type::getInt64Ty(M.getContext()), Value);
  }

  Constant *declare(StringRef Name) const {
    return M.getOrInsertGlobal(Name, Type::getInt8Ty(M.getContext()));
  }

  /// Takes the place of any declaration.
  Constant *define(StringRef Name, ArrayRef<Constant *> Words) const {
    GlobalVariable *Table = createWordTable(M, "", Words);
    if (GlobalValue *Declared = M.getNamedValue(Name)) {
      Declared->replaceAllUsesWith(Table);
      Declared->eraseFromParent();
    }
    Table->setName(Name);
    return Table;
  }

  template <typename T> Constant *data(ArrayRef<T> Items) const {
    StringRef Bytes(reinterpret_cast<const char *>(Items.data()),
                    Items.size() * sizeof(T));
    Constant *Contents = ConstantDataArray::getString(M.getContext(), Bytes);
    auto *Variable = new GlobalVariable(M, Contents->getType(), true,
                                        GlobalValue::PrivateLinkage, Contents);
    Variable->setAlignment(Align(alignof(T)));
    return Variable;
  }

  Constant *text(StringRef Text) const {
    return data(ArrayRef(Text.data(), Text.size()));
  }

  /// A table that a pass has left, and the number of \p T in it.
  template <typename T>
  void addTable(SmallVectorImpl<Constant *> &Fields, StringRef Name) const {
    GlobalVariable *Table = M.getNamedGlobal(Name);
    Fields.append(
        {Table, word(M.getDataLayout().getTypeAllocSize(Table->getValueType()) /
                     sizeof(T))});
  }

  /// Each image has pages of its own, which a follower process can map alone.
  Constant *image(unsigned Variant, const BuiltImage &Built) const {
    std::string Name = "__mvx_image" + std::to_string(Variant);
    appendSection(
        M,
        formatv(".text.mvx_images,\"ax\",@progbits\n.balign {0},0xcc\n"
                ".globl {1}\n.hidden {1}\n{1}:",
                PageSize, Name),
        Built.Bytes);
    // For profilers and debuggers.
    std::string Symbols;
    StringSet<> Named;
    for (const auto &[Function, Bytes] : Built.Functions)
      if (Named.insert(Function).second)
        Symbols += formatv(".set \"{0}.variant{1}\",{2}+{3}\n"
                           ".type \"{0}.variant{1}\",@function\n"
                           ".size \"{0}.variant{1}\",{4}\n",
                           Function, Variant, Name, Bytes.Begin, Bytes.Size);
    M.appendModuleInlineAsm(Symbols);
    return declare(Name);
  }

private:
  llvm::Module &M;
};

void findSlots(const Constant &Value, const DataLayout &Layout, u64 Offset,
               function_ref<void(u64)> Visit) {
  if (isa<ConstantExpr, GlobalValue>(Value)) {
    const llvm::Value *Base = &Value;
    while (isa<ConstantExpr>(Base))
      Base = cast<ConstantExpr>(Base)->getOperand(0);
    const auto *Symbol = dyn_cast<GlobalValue>(Base);
    if (Symbol && Symbol->getValueType()->isFunctionTy() &&
        Layout.getTypeStoreSize(Value.getType()) == WordSize)
      Visit(Offset);
    return;
  }
  if (!isa<ConstantAggregate>(Value))
    return;
  auto *Struct = dyn_cast<StructType>(Value.getType());
  for (auto [Index, Part] : enumerate(Value.operand_values()))
    findSlots(*cast<Constant>(Part), Layout,
              Offset +
                  (Struct
                       ? Layout.getStructLayout(Struct)->getElementOffset(Index)
                       : Index * Layout.getTypeAllocSize(Part->getType())),
              Visit);
}

} // namespace

void addManifest(const Merged &Compartment, const BuiltImages &Images) {
  constexpr StringLiteral ModuleName = "__mvx_module";
  llvm::Module &M = *Compartment.IR;
  Writer Write(M);
  for (auto [Index, Each] : enumerate(Compartment.Gates)) {
    SmallVector<Constant *> Fields{Write.declare(ModuleName),
                                   Write.text(Each.Name),
                                   Write.text(Each.Place), Write.word(Index)};
    append_range(Fields, signatureFields(M.getContext(), Each.Words));
    Fields.append({Write.word(Each.Recovery.has_value()),
                   Write.word(Each.Recovery.value_or(0))});
    Write.define(Each.Descriptor, Fields);
  }

  SmallVector<Constant *> Destinations;
  for (auto [Index, Each] : enumerate(Compartment.Destinations))
    Destinations.append({Each.Address,
                         Write.word(Each.Copy ? Compartment.Gates.size() + Index
                                              : Route::NoFunction),
                         Write.word(Each.Row)});
  constexpr StringLiteral DestinationsName = "__mvx_destinations";
  Write.define(DestinationsName, Destinations);

  SmallVector<Constant *> Fields{Write.word(Compartment.Gates.size())};
  Write.addTable<Site>(Fields, symbol::Sites);
  Write.addTable<Import>(Fields, symbol::Imports);
  Write.addTable<Destination>(Fields, DestinationsName);
  const SourceMap &Sources = Images.Sources;
  Fields.append(
      {Write.data(ArrayRef(Sources.Frames)), Write.text(Sources.Strings)});
  for (auto [Variant, Built] : enumerate(Images.Variants))
    Fields.append({Write.image(Variant, Built), Write.word(Built.Bytes.size()),
                   Write.data(ArrayRef(Built.Rows)),
                   Write.word(Built.Rows.size())});
  Write.define(ModuleName, Fields);
}

std::vector<StaticSlot> findStaticSlots(const Program &Whole) {
  std::vector<StaticSlot> Slots;
  for (const Unit &Each : Whole.Units)
    for (GlobalVariable &Variable : Each.IR->globals()) {
      if (!Whole.prevails(Variable) || Variable.isThreadLocal() ||
          Variable.getName().starts_with("llvm.") ||
          Variable.getSection() == "llvm.metadata")
        continue;
      findSlots(*Variable.getInitializer(), Each.IR->getDataLayout(), 0,
                [&](u64 Offset) {
                  Slots.push_back(
                      {Variable.hasLocalLinkage()
                           ? exportedName(Variable.getName(), Each.Identity)
                           : Variable.getName().str(),
                       Offset});
                });
    }
  return Slots;
}

void addStaticSlots(llvm::Module &Host, ArrayRef<StaticSlot> Slots) {
  Writer Write(Host);
  SmallVector<Constant *> Addresses;
  for (const StaticSlot &Each : Slots)
    Addresses.push_back(ConstantExpr::getGetElementPtr(
        Type::getInt8Ty(Host.getContext()), Write.declare(Each.Variable),
        Write.word(Each.Offset)));
  Addresses.push_back(Write.word(0));
  Write.define("__mvx_static_slots", Addresses);
}

} // namespace mvx
