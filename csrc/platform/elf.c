#include "platform/elf.h"

#include <elf.h>
#include <string.h>

/* Copies entry `index` of the table at `offset`, if it lies within the code. */
static bool read_entry(const hl_bytes *code, uint64_t offset, size_t index, void *to, size_t size) {
    if (offset > code->size || index >= (code->size - offset) / size) return false;
    memcpy(to, code->data + offset + index * size, size);
    return true;
}

static bool read_section(const hl_bytes *code, size_t index, Elf64_Shdr *section) {
    Elf64_Ehdr file;
    return read_entry(code, 0, 0, &file, sizeof file) && !memcmp(file.e_ident, ELFMAG, SELFMAG) &&
           index < file.e_shnum && read_entry(code, file.e_shoff, index, section, sizeof *section);
}

bool hl_next_variable(const hl_bytes *code, hl_symbol *symbol) {
    Elf64_Shdr table = {0}, names, home;
    for (size_t i = 0; table.sh_type != SHT_SYMTAB; i++)
        if (!read_section(code, i, &table)) return false;
    if (!read_section(code, table.sh_link, &names)) return false;

    Elf64_Sym entry;
    for (size_t i = symbol->index + 1; i < table.sh_size / sizeof entry; i++) {
        if (!read_entry(code, table.sh_offset, i, &entry, sizeof entry)) return false;
        const int type = ELF64_ST_TYPE(entry.st_info);
        if ((type != STT_OBJECT && type != STT_TLS) || !entry.st_size || !entry.st_shndx ||
            !read_section(code, entry.st_shndx, &home) ||
            names.sh_offset + entry.st_name >= code->size)
            continue;
        *symbol = (hl_symbol){code->data + names.sh_offset + entry.st_name,
                              entry.st_value,
                              entry.st_size,
                              type == STT_TLS,
                              home.sh_type == SHT_NOBITS,
                              i};
        return true;
    }
    return false;
}

bool hl_find_variable(const hl_bytes *code, const char *name, hl_symbol *symbol) {
    for (*symbol = (hl_symbol){0}; hl_next_variable(code, symbol);)
        if (!strcmp(symbol->name, name)) return true;
    return false;
}
