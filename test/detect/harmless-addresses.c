// Code addresses in data, and what is left of overwritten pointers, are no
// reason for an alarm while nothing calls or sends them.
//
// RUN: %like_plain
// RUN: %like_plain -no-pie -fno-pic -DNUMBERS_ARE_CODE

#include "seeded.h"

static int calls;
static void count(void) { ++calls; }

union slot {
  void (*code)(void);
  char text[8];
  uint32_t half;
};

struct __attribute__((packed)) packed {
  char tag;
  void (*code)(void);
};

MVX_UNTRUSTED void copy(void *to, const void *from, size_t size) {
  memcpy(to, from, size);
}

MVX_UNTRUSTED int reuse(union slot *slots, const char *text, uint32_t half) {
  strcpy(slots[0].text, text);
  slots[1].half = half;
  slots[2].code = count;
  copy(slots[2].text, text, 3);
  return slots[0].text[0] + slots[2].text[1];
}

MVX_UNTRUSTED void fill(struct packed *items, int size) {
  for (int i = 0; i < size; ++i) {
    items[i].tag = (char)i;
    if (items[i].code)
      items[i].code();
    items[i].code = count;
  }
}

MVX_UNTRUSTED void retag(struct packed *item) { ++item->tag; }

__attribute__((noinline)) static void use(union slot *local) { local->code(); }

__attribute__((noinline)) static void leave_pointer(void) {
  union slot local = {count};
  use(&local);
}

struct padded {
  char tag;
  int value;
};

__attribute__((noinline)) static void send_padded(int to) {
  struct padded local;
  local.tag = 1;
  local.value = 2;
  calls += write(to, &local, sizeof(local)) > 0;
}

MVX_UNTRUSTED void stale_frames(int to) {
  leave_pointer();
  send_padded(to);
}

struct value {
  int tag;
  union slot held;
};

MVX_TRUSTED void show(struct value given) { printf("%u\n", given.held.half); }

/// The union travels in a register, with the top of the pointer in it.
MVX_UNTRUSTED struct value evaluate(struct value *value) {
  value->held.code();
  value->held.half = 5;
  show(*value);
  return *value;
}

int main(void) {
  show(evaluate(&(struct value){0, {count}}));

  char input[16];
  char output[16];
  put_address(input, count);
  put_address(input + 8, marker);
  copy(output, input, sizeof(input));
  printf("copied: %d\n", memcmp(input, output, sizeof(input)) == 0);

  // One of these has the same low bytes as the pointer that it replaces.
  for (uint32_t low = 0; low < 256; ++low) {
    union slot slots[3] = {{count}, {count}};
    uint32_t half = 0;
    memcpy(&half, input, sizeof(half));
    char text[] = {(char)low, 'x', 0};
#ifdef NUMBERS_ARE_CODE
    half = (half + 16) | 1;
    low |= 1;
#endif
    calls += reuse(slots, text, (half & ~0xffU) | low) & 1;
    slots[0].code = count;
    slots[0].code();
  }

  // These lie at every alignment, and across the ends of lines.
  static struct packed items[600];
  fill(items, 600);
  for (int i = 0; i < 600; ++i) {
    retag(&items[i]);
    items[i].code();
  }
  fill(items, 600);

  int ends[2];
  if (pipe(ends) == 0)
    stale_frames(ends[1]);
  printf("%d calls\n", calls);
}
