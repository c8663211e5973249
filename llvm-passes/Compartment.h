// What the link-time passes share. They work on one module that holds both the
// members and the code that the host will run for them.

#ifndef MVX_LLVM_PASSES_COMPARTMENT_H
#define MVX_LLVM_PASSES_COMPARTMENT_H

#include "runtime/protocol/CallOuts.h"
#include "runtime/protocol/Segment.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"

namespace mvx {

/// The functions that the variants run.
llvm::SmallVector<llvm::Function *> members(llvm::Module &M);

/// The instructions of \p F, as a list that survives changes to it.
llvm::SmallVector<llvm::Instruction *> instructionsOf(llvm::Function &F);

/// Where a value must be ready for \p Each.
llvm::Instruction *placeOf(const llvm::Use &Each);
/// In a phi, this replaces the value for all edges from the same block.
void replaceUse(llvm::Use &Each, llvm::Value *New);

/// The callee, even if the call has another type than it; null if indirect.
llvm::Function *calleeOf(const llvm::CallBase &Call);

/// Whether calling \p F leaves the variant.
bool isHostFunction(const llvm::Function &F);

bool belongsToImage(const llvm::GlobalValue *Symbol);

u16 rowOf(const llvm::Function &F);

/// The body of the local function in \p Row, declared if need be.
llvm::Function &localFunction(llvm::Module &M, u16 Row);

/// Replaces a memcpy, memmove or memset by code that a variant can run.
void lowerMemoryIntrinsic(llvm::MemIntrinsic &Call);

using FunctionSet = llvm::SmallPtrSet<const llvm::Function *, 32>;

/// The members that have an instruction for which \p Matches holds, or that
/// call such a member.
FunctionSet
membersReaching(llvm::Module &M,
                llvm::function_ref<bool(const llvm::Instruction &)> Matches);

/// The members that \p Roots may come to run. A call through a pointer may
/// reach any member whose address the program takes.
llvm::SetVector<llvm::Function *>
membersReachedFrom(llvm::ArrayRef<llvm::Function *> Roots);

/// The bodies of the gates that are `mvx_recover`.
llvm::SmallVector<llvm::Function *> recoveringGates(llvm::Module &M);

/// Accesses through GS.
constexpr unsigned SegmentAddressSpace = 256;
llvm::Value *inSegment(llvm::IRBuilderBase &B, llvm::Value *Offset);
llvm::LoadInst *loadField(llvm::IRBuilderBase &B, u64 Offset);
/// The variant's key number \p Index, in each byte of a word.
llvm::Value *loadKey(llvm::IRBuilderBase &B, u64 Index);
void storeField(llvm::IRBuilderBase &B, u64 Offset, llvm::Value *Word);

/// Calls a function of the variant's runtime, whose type is that of the call.
llvm::CallInst *callRuntime(llvm::IRBuilderBase &B, llvm::StringRef Name,
                            llvm::ArrayRef<llvm::Value *> Arguments = {},
                            llvm::Type *Result = nullptr);

/// Likewise, for a function that keeps the caller's integer registers.
void callSparing(llvm::IRBuilderBase &B, llvm::StringRef Name,
                 llvm::ArrayRef<llvm::Value *> Arguments = {});

/// Moves the static allocas to the front, so that the entry block can be split.
void gatherFixedLocals(llvm::Function &F);

/// Splits the block at \p B, which stays in the second half, and returns the
/// end of a cold block that runs if \p Condition holds.
llvm::Instruction *rarely(llvm::IRBuilderBase &B, llvm::Value *Condition,
                          bool Returns = true);

void emitFault(llvm::IRBuilderBase &B, FaultKind Kind);
void emitFaultIf(llvm::IRBuilderBase &B, llvm::Value *Condition,
                 FaultKind Kind);

/// Returns zero, or nothing.
void emitEmptyReturn(llvm::IRBuilderBase &B);

/// A constant of the host: a structure of words, given as integers or pointers.
llvm::GlobalVariable *createWordTable(llvm::Module &M, const llvm::Twine &Name,
                                      llvm::ArrayRef<llvm::Constant *> Words);

/// A constant of the images, which their runtime reads.
llvm::GlobalVariable *createImageConstant(llvm::Module &M, llvm::StringRef Name,
                                          llvm::Constant *Contents);

/// Reports that \p Construct cannot run in a compartment.
void refuse(const llvm::Instruction &Place, const llvm::Twine &Construct);

} // namespace mvx

#endif
