// Decodes a PNG file with stb_image, and shows its title. The title's parser is
// ours, and has a seeded bug.

#define STB_IMAGE_IMPLEMENTATION
#define STBI_NO_STDIO
#define STBI_ONLY_PNG
#include <stb/stb_image.h>

#include <mvx.h>
#include <stdio.h>
#include <string.h>

struct picture {
  char title[16];
  void (*show)(const struct picture *);
  int width;
  int height;
};

MVX_TRUSTED static void show(const struct picture *picture) {
  printf("\"%s\", %d x %d pixels\n", picture->title, picture->width,
         picture->height);
}

/// Nothing in the program calls this.
void marker(void) { puts("HIJACKED"); }

static void read_title(struct picture *into, const unsigned char *file,
                       size_t size) {
  static const char start[] = "tEXtTitle";
  for (size_t at = 4; at + sizeof(start) <= size; ++at)
    if (memcmp(file + at, start, sizeof(start)) == 0)
      // The seeded bug: the length comes from the file, and is not checked.
      memcpy(into->title, file + at + sizeof(start), file[at - 1] - 6);
}

MVX_UNTRUSTED int decode(struct picture *into, const unsigned char *file,
                         int size) {
  unsigned char *pixels =
      stbi_load_from_memory(file, size, &into->width, &into->height, NULL, 4);
  if (!pixels)
    return 0;
  stbi_image_free(pixels);
  read_title(into, file, size);
  into->show(into);
  return 1;
}

int main(int argc, char **argv) {
  static unsigned char file[1 << 20];
  FILE *stream = argc == 2 ? fopen(argv[1], "rb") : NULL;
  struct picture picture = {.show = show};
  if (stream &&
      decode(&picture, file, (int)fread(file, 1, sizeof(file), stream)))
    return 0;
  fprintf(stderr, "usage: viewer PNG-FILE\n");
  return 1;
}
