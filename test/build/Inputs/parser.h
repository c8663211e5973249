#ifndef PARSER_H
#define PARSER_H

#include <stddef.h>

__attribute__((visibility("default"))) void
parse(const char *input, size_t size, void (*done)(const char *name));

#endif
