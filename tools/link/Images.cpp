// Diversifies, compiles and links the variants, side by side.

#include "tools/link/Images.h"
#include "llvm-passes/Names.h"
#include "tools/link/Target.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Support/Parallel.h"

using namespace llvm;

namespace mvx {

static std::string imagePath(const Linker &Tools, unsigned Variant) {
  return Tools.scratch("image" + Twine(Variant));
}

static Error buildImage(StringRef Bitcode, unsigned Variant,
                        const Linker &Tools) {
  LLVMContext Context;
  reportDiagnostics(Context);
  std::unique_ptr<llvm::Module> M;
  if (Error Failure =
          parseBitcodeFile({Bitcode, "compartment"}, Context).moveInto(M))
    return Failure;
  M->addModuleFlag(llvm::Module::Error, md::Variant, Variant);
  if (Error Failure = runPasses(*M, "mvx-diversify"))
    return Failure;

  std::string Object;
  std::string Path;
  if (Error Failure = compile(*M, /*FixedAddress=*/false).moveInto(Object))
    return Failure;
  if (Error Failure =
          Tools.save("image" + Twine(Variant) + ".o", Object).moveInto(Path))
    return Failure;
  // Anything undefined or relocated is an error here: that is the wall.
  if (Linker::run({"-pie", "--no-dynamic-linker", "--gc-sections", "-znorelro",
                   "--shuffle-sections=.text.*=" + std::to_string(Variant + 1),
                   "-T", Tools.library("image.ld"), "-o",
                   imagePath(Tools, Variant), Path,
                   Tools.library("libmvx-variant.a"), MVX_BUILTINS},
                  /*Quiet=*/Variant != 0) != 0)
    return createStringError(
        "the compartment needs something that a variant does not have; mark "
        "the function that is named above mvx_trusted");
  return Error::success();
}

Expected<BuiltImages> buildImages(StringRef Bitcode, const Linker &Tools) {
  // The variants fail alike, and saying so once is enough.
  std::string Failures[MaxVariants];
  parallelFor(0, MaxVariants, [&](size_t Variant) {
    Failures[Variant] = toString(buildImage(Bitcode, Variant, Tools));
  });
  for (const std::string &Failure : Failures)
    if (!Failure.empty())
      return createStringError(Failure);

  BuiltImages Built;
  for (unsigned Variant : seq(MaxVariants)) {
    Expected<Linked> Image = Linked::open(imagePath(Tools, Variant));
    if (!Image)
      return Image.takeError();
    BuiltImage &Kept = Built.Variants[Variant];
    if (Error Failure = Image->section(".image").moveInto(Kept.Bytes))
      return Failure;
    for (object::ELFSymbolRef Symbol : Image->file().symbols())
      if (Symbol.getELFType() == ELF::STT_FUNC)
        Kept.Functions.emplace_back(
            cantFail(Symbol.getName()),
            Range{cantFail(Symbol.getAddress()), Symbol.getSize()});
    Kept.Rows = Built.Sources.add(*Image);
  }
  return Built;
}

} // namespace mvx
