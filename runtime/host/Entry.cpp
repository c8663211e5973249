// Everything that compiled code calls. Each protected module has its own hidden
// copy, which answers the common case from the shadow and passes the rest to
// the elected runtime. Any of it can be called before the module's constructor
// and after its destructor.

#include "runtime/host/Election.h"
#include "runtime/host/Fatal.h"
#include "runtime/host/KeepErrno.h"

using namespace mvx;

/// Calls in the middle of the program's code spare its registers. Each such
/// entry leaves its rare case to another function, or it would save them all.
#define MVX_SPARING [[clang::preserve_most]]
#define MVX_RARE [[clang::preserve_most, gnu::noinline]] static

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
#pragma GCC visibility push(hidden)
extern "C" {
// From the link step and the linker.
[[gnu::weak]] extern const Module __mvx_module;
[[gnu::weak]] extern const u64 __mvx_static_slots[];
[[gnu::weak]] extern const u64 __start_mvx_exposed[], __stop_mvx_exposed[];
[[gnu::weak]] extern const GuardedGlobal __start_mvx_globals[],
    __stop_mvx_globals[];
extern char __start_mvx_state[], __stop_mvx_state[];
[[gnu::weak]] extern const char __ehdr_start[];

// From the user, in any module.
[[gnu::weak, gnu::visibility("default")]] const char *__mvx_default_options();

/// Its name is the error that a plain linker gives for a protected object.
extern const char __mvx_link_with_mvx_clang = 0;

MVX_STATE u8 __mvx_not_code[FilterSize];
MVX_STATE std::atomic<u8> __mvx_alerts;
}
#pragma GCC visibility pop

namespace {
struct EarlyStore {
  u64 Slot;
  u64 Word;
  u32 Origin;
};
} // namespace

/// Null until the module is attached.
MVX_STATE static std::atomic<const Services *> Elected;
MVX_STATE static CompartmentSlot OwnCompartment;
/// What IFUNC resolvers stored, when there was one thread and no runtime.
MVX_STATE static EarlyStore EarlyStores[256] = {};
MVX_STATE static std::atomic<unsigned> EarlyStoreCount;

/// Gold resolves a hidden weak symbol that is missing to the module's base.
template <typename T> static const T *ifDefined(const T *Symbol) {
  // The compiler may assume that two symbols differ.
  asm("" : "+r"(Symbol));
  return toAddress(Symbol) == toAddress(__ehdr_start) ? nullptr : Symbol;
}

static Attachment attachment() {
  u64 State = toAddress(__start_mvx_state);
  return {__mvx_not_code,
          &__mvx_alerts,
          {State, toAddress(__stop_mvx_state) - State},
          ifDefined(__mvx_static_slots),
          {__start_mvx_exposed, __stop_mvx_exposed},
          {__start_mvx_globals, __stop_mvx_globals}};
}

[[gnu::noinline]] static const Services &attach() {
  KeepErrno Errno;
  const Services &Runtime = electRuntime();
  Runtime.attachModule(attachment());
  shareShadowEntries(Runtime.shadowEntries());
  for (const EarlyStore &Each :
       std::span(EarlyStores, EarlyStoreCount.exchange(0)))
    Runtime.markStore(Each.Slot, Each.Word, Each.Origin);
  Elected = &Runtime;
  return Runtime;
}

static const Services &runtime() {
  const Services *Runtime = Elected.load(std::memory_order_acquire);
  return Runtime ? *Runtime : attach();
}

/// Null if it is too early to have a runtime, and so to have marks.
static const Services *runtimeIfPossible() {
  if (const Services *Runtime = Elected.load(std::memory_order_acquire))
      [[likely]]
    return Runtime;
  return loaderHasFinished() ? &attach() : nullptr;
}

static void openOwnCompartment() {
  KeepErrno Errno;
  runtime().openCompartment(OwnCompartment, __mvx_module,
                            __mvx_default_options);
  runtime().startGuards();
}

[[gnu::constructor(0)]] static void constructModule() {
  KeepErrno Errno;
  if (&runtime() == &OwnServices)
    pinThisModule();
  if (ifDefined(&__mvx_module) && !OwnCompartment)
    openOwnCompartment();
}

[[gnu::destructor(0)]] static void destroyModule() {
  KeepErrno Errno;
  if (OwnCompartment)
    runtime().closeCompartment(OwnCompartment);
  if (&runtime() != &OwnServices)
    runtime().detachModule(attachment());
}

[[gnu::noinline]] static void openAndEnter(const Gate *Entered, u64 *Words,
                                           PointerList List) {
  if (!Entered || !ifDefined(&__mvx_module))
    fatal("this program has a gate, but was linked without the link step; "
          "link it with mvx-clang");
  Compartment *Open = nullptr;
  while (!(Open = OwnCompartment))
    openOwnCompartment();
  runtime().enterGate(*Open, *Entered, Words, List);
}

MVX_RARE void storeSlowly(u64 Slot, u64 Word, u32 Origin) {
  if (const Services *Runtime = runtimeIfPossible())
    return Runtime->markStore(Slot, Word, Origin);
  // The slot may be gone by the time this is replayed, so it is not read then.
  if (Origin != origin::Data && EarlyStoreCount < std::size(EarlyStores))
    EarlyStores[EarlyStoreCount++] = {Slot, Word, Origin & ~origin::Atomic};
}

MVX_RARE void copySlowly(u64 To, u64 From, u64 Size) {
  if (const Services *Runtime = runtimeIfPossible())
    Runtime->copyMarks(To, {From, Size});
}

MVX_RARE void clearSlowly(u64 Begin, u64 Size) {
  // Null is an allocation that failed.
  if (const Services *Runtime = runtimeIfPossible(); Runtime && Begin != 0)
    Runtime->removeMarks({Begin, Size});
}

MVX_RARE bool isTaintedSlowly(u64 Slot, u64 Word, bool OnlyCode) {
  return markOf(Slot, Word).Kind == MarkKind::Tainted &&
         (!OnlyCode || runtime().isCode(Word));
}

[[gnu::always_inline]] static bool isTainted(u64 Slot, u64 Word,
                                             bool OnlyCode) {
  return markNear(Slot).Kind == MarkKind::Tainted &&
         isTaintedSlowly(Slot, Word, OnlyCode);
}

MVX_RARE void refuse(u64 Slot, void *Caller) {
  runtime().reportTaintedCall(Slot, toAddress(Caller));
}

extern "C" {

// Gates and pointer lists.

void __mvx_enter(const Gate *Entered, u64 *Words, void (* /*Handler*/)(),
                 PointerList List) {
  Compartment *Open = OwnCompartment.load(std::memory_order_acquire);
  if (!Open || !Entered) [[unlikely]]
    return openAndEnter(Entered, Words, List);
  Elected.load(std::memory_order_relaxed)
      ->enterGate(*Open, *Entered, Words, List);
}

void __mvx_list_slot(ListWalk *Walk, u64 Slot) {
  runtime().visitListSlot(Walk, Slot);
}

u64 __mvx_list_follow(ListWalk *Walk, u64 Slot) {
  return runtime().followListPointer(Walk, Slot);
}

// Marks. Provenance.h and Marks.h say what these do.

void __mvx_vouch(const void *Object, size_t Size) {
  if (const Services *Runtime = runtimeIfPossible())
    Runtime->vouchObject({toAddress(Object), Size});
}

MVX_SPARING u32 __mvx_origin(u64 Slot, u64 Word, u32 Unmarked) {
  const Services *Runtime = runtimeIfPossible();
  return Runtime ? Runtime->originOfLoad(Slot, Word, Unmarked) : Unmarked;
}

MVX_SPARING void __mvx_store(u64 Slot, u64 Word, u32 Origin) {
  ChunkShadow *Shadow = findShadow(Slot);
  if (Origin == origin::Function && Shadow && Slot % WordSize == 0)
    setAlignedMark(*Shadow, {Slot, Word, MarkKind::Vouched});
  else
    storeSlowly(Slot, Word, Origin);
}

MVX_SPARING void __mvx_expose(u64 Word, u32 Origin) {
  if (const Services *Runtime = runtimeIfPossible())
    Runtime->exposeIfVouched(Word, Origin);
}

MVX_SPARING void __mvx_pass_variadic(u64 Word) {
  if (const Services *Runtime = runtimeIfPossible())
    Runtime->passVariadic(Word);
}

MVX_SPARING void __mvx_receive_variadic(const VariadicList *List, u32 IsGate) {
  if (const Services *Runtime = runtimeIfPossible())
    Runtime->receiveVariadic(*List, IsGate);
}

MVX_SPARING void __mvx_copy(u64 To, u64 From, u64 Size) {
  if (Size >= CodePointerBytes && mayHaveMarks({From, Size}))
    copySlowly(To, From, Size);
}

MVX_SPARING void __mvx_clear(u64 Begin, u64 Size) {
  if (mayHaveMarks({Begin, Size}))
    clearSlowly(Begin, Size);
}

// Taint. With OnlyCode, a word that does not point to code passes.

MVX_SPARING void __mvx_check(u64 Slot, u64 Word, u32 OnlyCode) {
  if (isTainted(Slot, Word, OnlyCode)) [[unlikely]]
    refuse(Slot, __builtin_return_address(0));
}

/// The first half of a check, for a slot that may change before the word is
/// used. Returns what to pass to __mvx_refuse, or 0.
MVX_SPARING u64 __mvx_tainted(u64 Slot, u64 Word, u32 OnlyCode) {
  return isTainted(Slot, Word, OnlyCode) ? Slot : 0;
}

MVX_SPARING void __mvx_refuse(u64 Slot) {
  refuse(Slot, __builtin_return_address(0));
}

// Guards. Guards.h says what these do. Compiled code calls the first two only
// while alert::Guards is raised.

MVX_SPARING void __mvx_guard_local(u64 Begin, u64 Size, const char *Name) {
  runtime().guardLocal({Begin, Size}, Name);
}

MVX_SPARING void __mvx_unguard_local(u64 Begin, u64 Size) {
  runtime().unguardLocal({Begin, Size});
}

MVX_SPARING void __mvx_forget_locals() {
  if (const Services *Runtime = Elected.load(std::memory_order_acquire))
    Runtime->forgetStackGuards();
}

u64 __mvx_pool_block(u64 Raw, u64 Size) {
  const Services *Runtime = runtimeIfPossible();
  return Runtime ? Runtime->guardPoolBlock(Raw, Size) : Raw;
}

u64 __mvx_pool_release(u64 Address) {
  const Services *Runtime = runtimeIfPossible();
  return Runtime ? Runtime->releasePoolBlock(Address) : Address;
}

// These two have work to do only in a gate, which does not call them here.
void __mvx_pool_released(u64 /*Address*/) {}
void __mvx_check_range(const void * /*Begin*/, size_t /*Size*/) {}

// Functions in the call-out table.

u64 __mvx_before_call(u32 Row, const u64 *Words, u64 Count) {
  const Services *Runtime = runtimeIfPossible();
  return Runtime ? Runtime->beforeHostCall(Row, Words, Count, Caller::Host) : 0;
}

void __mvx_after_call(u32 Row, const u64 *Words, u64 Result, u64 Token) {
  if (const Services *Runtime = runtimeIfPossible())
    Runtime->afterHostCall(Row, Words, Result, Token);
}

} // extern "C"
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
