// ELF, as the loader leaves it in memory. Section headers are not mapped, so
// everything comes from the program headers and the dynamic section.

#include "runtime/host/ModuleLayout.h"
#include "runtime/host/Fatal.h"

#include <algorithm>
#include <bit>

namespace mvx {

template <typename T> static T readAt(u64 Address) {
  T Value;
  __builtin_memcpy(&Value, toPointer<void>(Address), sizeof(T));
  return Value;
}

static Range hull(Range A, Range B) {
  if (A.Size == 0)
    return B;
  u64 Begin = std::min(A.Begin, B.Begin);
  return {Begin, std::max(A.end(), B.end()) - Begin};
}

static std::span<const Elf64_Phdr> headersOf(const dl_phdr_info &Info) {
  return {Info.dlpi_phdr, Info.dlpi_phnum};
}

static u64 digestOf(const dl_phdr_info &Info) {
  u64 Digest = 0;
  for (const Elf64_Phdr &Header : headersOf(Info))
    for (u64 Field : {Header.p_vaddr, Header.p_memsz})
      Digest = (Digest + Field) * 0x9e3779b97f4a7c15;
  return Digest;
}

ModuleLayout::ModuleLayout(const dl_phdr_info &Info)
    : Base(Info.dlpi_addr), Digest(digestOf(Info)) {
  for (const Elf64_Phdr &Header : headersOf(Info)) {
    if (Header.p_type == PT_DYNAMIC)
      Dynamic = toPointer<Elf64_Dyn>(Base + Header.p_vaddr);
    if (Header.p_type == PT_GNU_EH_FRAME)
      readUnwindTable(Base + Header.p_vaddr);
  }

  bool Fits = true;
  for (const Elf64_Phdr &Header : headersOf(Info)) {
    Range Bytes{Base + Header.p_vaddr, Header.p_memsz};
    if (Header.p_type == PT_GNU_RELRO)
      Fits &= ReadOnly.add(Bytes);
    if (Header.p_type != PT_LOAD)
      continue;
    Span = hull(Span, Bytes);
    if (!(Header.p_flags & PF_W))
      Fits &= ReadOnly.add(Bytes);
    if (Header.p_flags & PF_X)
      Fits &= Code.add(codeIn(Header));
  }
  if (!Fits || !ReadOnly.add(dataGot()) || !ReadOnly.add(pltGot()))
    fatal("'%s' has too many segments; link it with the default linker script",
          Info.dlpi_name);
}

bool ModuleLayout::describes(const dl_phdr_info &Info) const {
  return Base == Info.dlpi_addr && Digest == digestOf(Info);
}

void ModuleLayout::readUnwindTable(u64 Header) {
  // Version 1, then the encodings that every linker uses: a 32-bit relative
  // pointer, a 32-bit count, and rows of 32-bit offsets from the header.
  constexpr u32 UsualEncodings = 0x3b031b01;
  UnwindHeader = Header;
  if (readAt<u32>(Header) == UsualEncodings)
    UnwindRows = {toPointer<UnwindRow>(Header + 12), readAt<u32>(Header + 8)};
}

Range ModuleLayout::functionOf(const UnwindRow &Row) const {
  u64 Begin = UnwindHeader + Row.Function;
  // An FDE has a length and a CIE, then the function's start and size in one
  // encoding. The start is known, which saves parsing the CIE for the width.
  u64 Field = UnwindHeader + Row.Description + 8;
  if (Field + readAt<u64>(Field) == Begin || readAt<u64>(Field) == Begin)
    return {Begin, readAt<u64>(Field + 8)};
  return {Begin, readAt<u32>(Field + 4)};
}

Range ModuleLayout::codeIn(const Elf64_Phdr &Segment) const {
  Range Bytes{Base + Segment.p_vaddr, Segment.p_memsz};
  if (Segment.p_offset != 0 && !Bytes.contains(UnwindHeader))
    return Bytes;
  // The segment holds constants too, and a pointer to one is data.
  if (UnwindRows.empty())
    return {};
  return Bytes.clippedTo(
      hull(functionOf(UnwindRows.front()), functionOf(UnwindRows.back())));
}

/// GNU linkers describe a whole PLT as one function.
static bool isPltEntry(u64 Address) {
  constexpr u32 EndBranch = 0xfa1e0ff3;
  constexpr u8 BoundPrefix = 0xf2;
  constexpr u16 JumpThroughSlot = 0x25ff;
  if (Address % WordSize != 0)
    return false;
  if (readAt<u32>(Address) == EndBranch)
    Address += sizeof(EndBranch);
  if (readAt<u8>(Address) == BoundPrefix)
    Address += sizeof(BoundPrefix);
  return readAt<u16>(Address) == JumpThroughSlot;
}

bool ModuleLayout::startsFunction(u64 Address) const {
  auto After = std::ranges::upper_bound(
      UnwindRows, Address, {},
      [&](const UnwindRow &Row) { return UnwindHeader + Row.Function; });
  if (After == UnwindRows.begin())
    return true;
  Range Function = functionOf(After[-1]);
  return Address == Function.Begin || !Function.contains(Address) ||
         isPltEntry(Address);
}

u64 ModuleLayout::dynamicValue(i64 Tag) const {
  for (const Elf64_Dyn *Entry = Dynamic; Entry && Entry->d_tag != DT_NULL;
       ++Entry)
    if (Entry->d_tag == Tag)
      return Entry->d_un.d_val;
  return 0;
}

u64 ModuleLayout::dynamicAddress(i64 Tag) const {
  // The loader relocates these in place only where the section is writable.
  u64 Value = dynamicValue(Tag);
  return Value == 0 || Span.contains(Value) ? Value : Base + Value;
}

template <typename T>
std::span<const T> ModuleLayout::table(i64 Tag, i64 SizeTag) const {
  return {toPointer<const T>(dynamicAddress(Tag)),
          dynamicValue(SizeTag) / sizeof(T)};
}

Range ModuleLayout::dataGot() const {
  Range Got;
  // Relative relocations come first, and are most of a large table.
  for (const Elf64_Rela &Each : table<Elf64_Rela>(DT_RELA, DT_RELASZ)
                                    .subspan(dynamicValue(DT_RELACOUNT)))
    if (ELF64_R_TYPE(Each.r_info) == R_X86_64_GLOB_DAT)
      Got = hull(Got, {Base + Each.r_offset, WordSize});
  return Got;
}

Range ModuleLayout::pltGot() const {
  constexpr u64 LoaderSlots = 3;
  u64 Begin = dynamicAddress(DT_PLTGOT);
  u64 Count = 0;
  for (const Elf64_Rela &Each : table<Elf64_Rela>(DT_JMPREL, DT_PLTRELSZ))
    Count += ELF64_R_TYPE(Each.r_info) != R_X86_64_TLSDESC;
  return Begin && Count ? Range{Begin, (LoaderSlots + Count) * WordSize}
                        : Range{};
}

void ModuleLayout::eachRelocatedSlot(void (*Visit)(u64 Slot)) const {
  for (const Elf64_Rela &Each : table<Elf64_Rela>(DT_RELA, DT_RELASZ)) {
    u64 Slot = Base + Each.r_offset;
    switch (ELF64_R_TYPE(Each.r_info)) {
    case R_X86_64_64:
    case R_X86_64_RELATIVE:
    case R_X86_64_IRELATIVE:
      Visit(Slot);
      break;
    case R_X86_64_COPY: {
      // A library's variable, such as a vtable, moved into the executable.
      const auto *Symbols = toPointer<Elf64_Sym>(dynamicAddress(DT_SYMTAB));
      u64 End = Slot + Symbols[ELF64_R_SYM(Each.r_info)].st_size;
      for (; Slot + WordSize <= End; Slot += WordSize)
        Visit(Slot);
      break;
    }
    default:
      break;
    }
  }

  // An even entry is a slot; an odd one is a bitmap of the 63 words after.
  u64 Next = 0;
  for (u64 Entry : table<u64>(DT_RELR, DT_RELRSZ)) {
    if (Entry % 2 == 0) {
      Visit(Base + Entry);
      Next = Base + Entry + WordSize;
      continue;
    }
    for (u64 Bits = Entry >> 1; Bits != 0; Bits &= Bits - 1)
      Visit(Next + std::countr_zero(Bits) * WordSize);
    Next += 63 * WordSize;
  }
}

} // namespace mvx
