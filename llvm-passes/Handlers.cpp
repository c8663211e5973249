// Builds a gate's stub, handler and pointer list.

#include "llvm-passes/Handlers.h"
#include "llvm-passes/Names.h"
#include "llvm-passes/Words.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace mvx {

StructType *variadicListType(LLVMContext &C) {
  Type *Offset = Type::getInt32Ty(C);
  Type *Area = PointerType::getUnqual(C);
  return StructType::get(Offset, Offset, Area, Area);
}

FunctionCallee declareRuntime(llvm::Module &M, StringRef Name, Type *Result,
                              ArrayRef<Type *> Parameters) {
  FunctionCallee Callee = M.getOrInsertFunction(
      Name, FunctionType::get(Result, Parameters, /*isVarArg=*/false));
  cast<Function>(Callee.getCallee())
      ->setVisibility(GlobalValue::HiddenVisibility);
  return Callee;
}

Function *createHelper(Function &Like, ArrayRef<Type *> Parameters,
                       const Twine &Name, Type *Result) {
  Function *Helper = Function::Create(
      FunctionType::get(Result ? Result : Type::getVoidTy(Like.getContext()),
                        Parameters, /*isVarArg=*/false),
      GlobalValue::InternalLinkage, Name, Like.getParent());
  // These decide how vectors are passed.
  for (StringRef Key :
       {"target-cpu", "target-features", "min-legal-vector-width"})
    if (Like.hasFnAttribute(Key))
      Helper->addFnAttr(Like.getFnAttribute(Key));
  Helper->setUWTableKind(UWTableKind::Async);
  BasicBlock::Create(Like.getContext(), "", Helper);
  return Helper;
}

static SmallVector<Type *> targetedTypes(const Function &Body) {
  SmallVector<Type *> Types(Body.getFunctionType()->params());
  if (Body.isVarArg())
    Types.push_back(PointerType::getUnqual(Body.getContext()));
  return Types;
}

Signature gateSignature(const Function &Body) {
  return signatureOf(targetedTypes(Body), Body.getReturnType());
}

Function *createHandler(Function &Body, const Twine &Name) {
  LLVMContext &C = Body.getContext();
  Function *Handler = createHelper(Body, PointerType::getUnqual(C), Name);
  Argument *Words = Handler->getArg(0);
  Words->setName("words");
  Words->addAttr(Attribute::get(C, attr::Private));

  IRBuilder<> B(&Handler->getEntryBlock());
  SmallVector<Value *> Arguments = loadWords(B, Words, targetedTypes(Body));
  if (Body.isVarArg()) {
    FunctionCallee Marker =
        declareRuntime(*Body.getParent(), symbol::ForwardVariadic,
                       B.getVoidTy(), B.getPtrTy());
    // Nothing defines it: the host never runs its copy of a handler.
    cast<Function>(Marker.getCallee())
        ->setLinkage(GlobalValue::ExternalWeakLinkage);
    B.CreateCall(Marker, Arguments.pop_back_val());
  }
  CallInst *Result = B.CreateCall(&Body, Arguments);
  Result->setCallingConv(Body.getCallingConv());
  Result->setAttributes(Body.getAttributes().removeFnAttributes(C));
  storeWords(B, Words, Result);
  B.CreateRetVoid();
  return Handler;
}

/// Emits the items at the front of \p Text, for the object at \p Base.
static void emitItems(IRBuilder<> &B, Value *Walk, Value *Base,
                      StringRef &Text) {
  Function *List = B.GetInsertBlock()->getParent();
  auto Call = [&](StringRef Name, Type *Result, Value *Slot) {
    return B.CreateCall(declareRuntime(*List->getParent(), Name, Result,
                                       {B.getPtrTy(), B.getInt64Ty()}),
                        {Walk, Slot});
  };
  auto Visit = [&](Value *Object) {
    auto *There = BasicBlock::Create(B.getContext(), "object", List);
    auto *Next = BasicBlock::Create(B.getContext(), "next", List);
    B.CreateCondBr(B.CreateIsNotNull(Object), There, Next);
    B.SetInsertPoint(There);
    return Next;
  };

  BasicBlock *Next = Visit(Base);
  for (u64 Offset = 0; !Text.consumeInteger(10, Offset);
       Text.consume_front(",")) {
    Value *Slot = B.CreateAdd(Base, B.getInt64(Offset));
    if (!Text.consume_front(">(")) {
      Call("__mvx_list_slot", B.getVoidTy(), Slot);
      continue;
    }
    emitItems(B, Walk, Call("__mvx_list_follow", B.getInt64Ty(), Slot), Text);
    Text.consume_front(")");
  }
  B.CreateBr(Next);
  Next->moveAfter(B.GetInsertBlock());
  B.SetInsertPoint(Next);
}

Function *createPointerList(Function &Near, ArrayRef<Type *> Types,
                            AttributeList Attributes, const Twine &Name) {
  Function *List = nullptr;
  IRBuilder<> B(Near.getContext());
  for (unsigned I = 0; I < Types.size(); ++I) {
    StringRef Text =
        Attributes.getParamAttr(I, attr::Pointers).getValueAsString();
    if (Text.empty())
      continue;
    if (!List) {
      List = createHelper(Near, {B.getPtrTy(), B.getPtrTy()}, Name);
      List->getArg(0)->setName("walk");
      List->getArg(1)->setName("words");
      B.SetInsertPoint(&List->getEntryBlock());
    }
    u64 Word = signatureOf(Types.take_front(I), B.getVoidTy()).ArgumentWords;
    Value *At = B.CreateConstGEP1_64(B.getInt64Ty(), List->getArg(1), Word);
    emitItems(B, List->getArg(0), loadWords(B, At, B.getInt64Ty())[0], Text);
  }
  if (List)
    B.CreateRetVoid();
  return List;
}

Function *createStub(Function &Body, Constant *Descriptor, Function *Handler,
                     Function *List) {
  LLVMContext &C = Body.getContext();
  Function *Stub =
      Function::Create(Body.getFunctionType(), GlobalValue::InternalLinkage, "",
                       Body.getParent());
  Stub->setCallingConv(Body.getCallingConv());
  Stub->setAttributes(Body.getAttributes());
  for (auto Kind : {Attribute::AlwaysInline, Attribute::InlineHint,
                    Attribute::Memory, Attribute::NoUnwind})
    Stub->removeFnAttr(Kind);
  Stub->removeFnAttr(attr::Untrusted);
  Stub->addFnAttr(Attribute::NoInline);
  Stub->addFnAttr(attr::Gate);
  Stub->setUWTableKind(UWTableKind::Async);

  IRBuilder<> B(BasicBlock::Create(C, "", Stub));
  B.SetInsertPoint(B.CreateUnreachable());
  Value *Words = allocateWords(*Stub, gateSignature(Body));
  SmallVector<Value *> Arguments(make_pointer_range(Stub->args()));
  if (Body.isVarArg()) {
    Arguments.push_back(B.CreateAlloca(variadicListType(C), nullptr, "rest"));
    B.CreateIntrinsic(Intrinsic::vastart, B.getPtrTy(), Arguments.back());
  }
  storeWords(B, Words, Arguments);

  auto OrNull = [&](Constant *Pointer) {
    return Pointer ? Pointer : ConstantPointerNull::get(B.getPtrTy());
  };
  B.CreateCall(declareRuntime(*Body.getParent(), "__mvx_enter", B.getVoidTy(),
                              SmallVector<Type *>(4, B.getPtrTy())),
               {Descriptor, Words, OrNull(Handler), OrNull(List)});
  if (Body.getReturnType()->isVoidTy())
    B.CreateRetVoid();
  else
    B.CreateRet(loadWords(B, Words, Body.getReturnType())[0]);
  B.GetInsertPoint()->eraseFromParent();
  return Stub;
}

} // namespace mvx
