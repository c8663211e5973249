// Finds the link step's JSON in a file, and checks its shape once, so that the
// commands can rely on it.

#include "tools/mvx/Decisions.h"
#include "llvm-passes/Names.h"
#include "runtime/protocol/Basics.h"
#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Object/ObjectFile.h"

using namespace llvm;

namespace mvx {

std::string Symbol::place() const {
  return Line ? File + ":" + std::to_string(Line) : Unit;
}

static bool fromJSON(const json::Value &In, Reference &Out, json::Path Path) {
  json::ObjectMapper Map(In, Path);
  return Map && Map.map("name", Out.Name) && Map.map("unit", Out.Unit);
}

static bool fromJSON(const json::Value &In, Symbol &Out, json::Path Path) {
  json::ObjectMapper Map(In, Path);
  return fromJSON(In, static_cast<Reference &>(Out), Path) &&
         Map.mapOptional("file", Out.File) &&
         Map.mapOptional("line", Out.Line) && Map.map("from", Out.From);
}

static bool fromJSON(const json::Value &In, Gate &Out, json::Path Path) {
  json::ObjectMapper Map(In, Path);
  return fromJSON(In, static_cast<Symbol &>(Out), Path) &&
         Map.map("declared", Out.Declared) && Map.map("locals", Out.Locals) &&
         Map.map("local_bytes", Out.LocalBytes) &&
         Map.map("private_locals", Out.PrivateLocals) &&
         Map.map("private_bytes", Out.PrivateBytes) &&
         Map.map("recovers", Out.Recovers) && Map.map("commits", Out.Commits) &&
         Map.mapOptional("handler", Out.Handler) &&
         Map.mapOptional("pointer_list", Out.PointerList);
}

static bool fromJSON(const json::Value &In, Member &Out, json::Path Path) {
  json::ObjectMapper Map(In, Path);
  return fromJSON(In, static_cast<Symbol &>(Out), Path) &&
         Map.map("kind", Out.Kind) && Map.mapOptional("inlined", Out.Inlined);
}

static bool fromJSON(const json::Value &In, CalledOut &Out, json::Path Path) {
  json::ObjectMapper Map(In, Path);
  return Map && Map.map("name", Out.Name) && Map.map("class", Out.Class) &&
         Map.map("callers", Out.Callers);
}

static bool fromJSON(const json::Value &In, LeftOutFunction &Out,
                     json::Path Path) {
  json::ObjectMapper Map(In, Path);
  return fromJSON(In, static_cast<Reference &>(Out), Path) &&
         Map.map("entry", Out.Entry);
}

static bool fromJSON(const json::Value &In, LeftOutSlot &Out, json::Path Path) {
  json::ObjectMapper Map(In, Path);
  return Map && Map.map("slot", Out.Slot) && Map.map("caller", Out.Caller) &&
         Map.map("functions", Out.Functions);
}

static bool fromJSON(const json::Value &In, UsedEntry &Out, json::Path Path) {
  json::ObjectMapper Map(In, Path);
  return Map && Map.map("file", Out.File) && Map.map("line", Out.Line) &&
         Map.map("entry", Out.Text) && Map.map("matched", Out.Matched);
}

static bool fromJSON(const json::Value &In, Decisions &Out, json::Path Path) {
  json::ObjectMapper Map(In, Path);
  return Map && Map.map("gates", Out.Gates) &&
         Map.map("members", Out.Members) && Map.map("trusted", Out.Trusted) &&
         Map.map("callouts", Out.CallOuts) &&
         Map.map("left_out", Out.LeftOut) && Map.map("outside", Out.Outside) &&
         Map.map("no_bitcode", Out.NoBitcode) &&
         Map.map("list_entries", Out.ListEntries);
}

static Expected<StringRef> findSection(MemoryBufferRef Bytes) {
  switch (identify_magic(Bytes.getBuffer())) {
  case file_magic::elf_executable:
  case file_magic::elf_shared_object:
    break;
  case file_magic::elf_relocatable:
  case file_magic::archive:
  case file_magic::bitcode:
    return createStringError("not linked yet; name the executable or shared "
                             "library that it becomes part of");
  default:
    return createStringError(Twine("not an ELF executable or shared library") +
                             (Bytes.getBuffer().starts_with("#!")
                                  ? "; name the program that this script starts"
                                  : ""));
  }
  auto File = object::ObjectFile::createELFObjectFile(Bytes);
  if (!File)
    return createStringError("damaged ELF file: " + toString(File.takeError()));
  for (object::SectionRef Section : (*File)->sections()) {
    Expected<StringRef> Name = Section.getName();
    if (!Name)
      return Name.takeError();
    if (*Name == ExplanationSection)
      return Section.getContents();
  }
  return createStringError("not protected: it has no " + ExplanationSection +
                           " section; compile and link it with mvx-clang");
}

static Error parse(StringRef Text, Decisions &Result) {
  auto Damaged = [](Error Cause) {
    return createStringError("its " + ExplanationSection +
                             " section is damaged (" +
                             toString(std::move(Cause)) + "); link it again");
  };
  if (Error Failure = json::parse(Text).moveInto(Result.Document))
    return Damaged(std::move(Failure));

  // First, since another version may have another shape.
  json::Path::Root Root;
  json::ObjectMapper Map(Result.Document, Root);
  uint64_t Version = 0;
  if (!Map || !Map.map("version", Version))
    return Damaged(Root.getError());
  if (Version != ProtocolVersion)
    return createStringError("linked by another version of PMVX (format " +
                             Twine(Version) + ", not " +
                             Twine(ProtocolVersion) +
                             "); use that version's mvx, or build it again");
  if (!fromJSON(Result.Document, Result, Root))
    return Damaged(Root.getError());
  return Error::success();
}

Expected<Decisions> Decisions::read(StringRef Program) {
  auto File = MemoryBuffer::getFile(Program, /*IsText=*/false,
                                    /*RequiresNullTerminator=*/false);
  if (!File)
    return createFileError(Program, File.getError());
  Expected<StringRef> Text = findSection(**File);
  if (!Text)
    return createFileError(Program, Text.takeError());
  Decisions Result;
  Result.Program = Program;
  if (Error Failure = parse(*Text, Result))
    return createFileError(Program, std::move(Failure));
  return Result;
}

} // namespace mvx
