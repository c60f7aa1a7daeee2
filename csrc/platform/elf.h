/* The variables in compiled code, which is an ELF file on every platform. */
#ifndef HL_PLATFORM_ELF_H
#define HL_PLATFORM_ELF_H

#include "platform/platform.h"

typedef struct hl_symbol {
    const char *name; /* lies in the code */
    uint64_t offset, bytes;
    bool is_thread_local;
    bool starts_as_zeros; /* and has no bytes in the file */
    size_t index;         /* in the symbol table */
} hl_symbol;

/* Moves `symbol`, which starts zeroed, to the next variable, or returns false. */
bool hl_next_variable(const hl_bytes *code, hl_symbol *symbol);

bool hl_find_variable(const hl_bytes *code, const char *name, hl_symbol *symbol);

/* The global symbol whose address is the initial value of the variable `pointer`, or null. */
const char *hl_symbol_pointed_at(const hl_bytes *code, const char *pointer);

#endif
