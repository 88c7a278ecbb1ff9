/* original.h: the files of this folder mend DuckLake where no setting does. Each defines a C++ function of
 * the pinned build under its mangled name, and the dynamic linker prefers that definition. */
#pragma once
#include <stddef.h>
#include <stdint.h>

#define REPLACES(symbol) __asm__(symbol) __attribute__((visibility("default")))

/* The start of a std::string, and its part in a mangled name. */
typedef struct {
    const char *ptr;
    size_t len;
} cxx_string;
#define CXX_STRING "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"

/* A C++ object that is returned in the caller's memory. So is a C struct of this size, and `return f(...)`
 * hands that memory on without touching it. */
typedef struct {
    void *never_read[3];
} cxx_result;

typedef struct {
    uint64_t id, schema_version, next_catalog_id, next_file_id;
} lake_snapshot;

/* A function of the DuckLake extension, or of a library that it uses. *found caches it. */
void *original_find(const char *symbol, void *_Atomic *found);
