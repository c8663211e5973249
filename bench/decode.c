// Times a long gate: stb_image decoding a file. Prints the nanoseconds that one
// decode takes.
//
//   decode FILE

#include "clock.h"

#define STB_IMAGE_IMPLEMENTATION
#define STBI_NO_STDIO
#include <stb/stb_image.h>

#include <mvx.h>
#include <stdio.h>

MVX_UNTRUSTED unsigned char *decode(const unsigned char *file, int size) {
  int width = 0;
  int height = 0;
  return stbi_load_from_memory(file, size, &width, &height, NULL, 0);
}

int main(int argc, char **argv) {
  static unsigned char file[64 << 20];
  FILE *stream = argc == 2 ? fopen(argv[1], "rb") : NULL;
  int size = stream ? (int)fread(file, 1, sizeof(file), stream) : 0;
  double start = 0;
  int round = -3; // These let `auto` settle.
  for (; round < 3 || now_ns() - start < 3e8; ++round) {
    if (round == 0)
      start = now_ns();
    unsigned char *pixels = decode(file, size);
    if (!pixels)
      return 1;
    stbi_image_free(pixels);
  }
  return printf("%f\n", (now_ns() - start) / round) < 0;
}
