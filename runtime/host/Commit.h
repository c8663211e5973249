// Compares what the variants wrote, and only then writes it back.

#ifndef MVX_RUNTIME_HOST_COMMIT_H
#define MVX_RUNTIME_HOST_COMMIT_H

#include "runtime/host/HostStack.h"
#include "runtime/host/Review.h"
#include "runtime/host/Team.h"

namespace mvx {

class Commit {
public:
  Commit(Team &Variants, const HostStack &Stack)
      : Variants(Variants), Stack(Stack) {}

  /// After a meeting that showed \p Count written lines.
  void judge(u64 Count);
  /// Writes back what judge() has passed.
  void apply();
  /// Forgets a commit that was interrupted.
  void clear();

  /// Reports unless the variants could have fetched \p Bytes.
  void admitRead(Range Bytes);

  /// Applies the rules of a commit to an atomic or volatile write that the host
  /// is about to make.
  void admitWrite(Range Bytes, const u8 *Value, bool IsCode);

  /// Likewise for bytes that a call-out has put in a block of the gate's own.
  void admitInput(Range Bytes);

private:
  /// A pointer to code pointers that now points elsewhere.
  struct Redirection {
    u64 From;
    u64 To;
    u32 WritePlace;
  };

  void taintFakeTable(const Redirection &Made);
  u64 readWord(u64 At);
  void inspect(u64 Index);
  void requireWritable(u64 Line, const LineBits &Changed, const u8 *Original,
                       u32 WritePlace);
  void writeBack();
  void taintAcrossLines(const WrittenLine &Written, const u8 *Bytes);
  void setMarks(bool Tainted);

  Team &Variants;
  const HostStack &Stack;
  Buffer<LineBits> Changes; ///< For each written line.
  Buffer<ReviewedLine> Reviewed;
  Buffer<Redirection> Redirections;
  Buffer<NewMark> Marks;
};

} // namespace mvx

#endif
