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

/* Entry `index` of the symbol table, and its name. Null past the table's end. */
static const char *read_symbol(const hl_bytes *code, size_t index, Elf64_Sym *entry) {
    Elf64_Shdr table = {0}, names;
    for (size_t i = 0; table.sh_type != SHT_SYMTAB; i++)
        if (!read_section(code, i, &table)) return NULL;
    const bool whole = index < table.sh_size / sizeof *entry &&
                       read_section(code, table.sh_link, &names) &&
                       read_entry(code, table.sh_offset, index, entry, sizeof *entry) &&
                       names.sh_offset + entry->st_name < code->size;
    return whole ? code->data + names.sh_offset + entry->st_name : NULL;
}

bool hl_next_variable(const hl_bytes *code, hl_symbol *symbol) {
    Elf64_Sym entry;
    Elf64_Shdr home;
    for (const char *name; (name = read_symbol(code, ++symbol->index, &entry));) {
        const int type = ELF64_ST_TYPE(entry.st_info);
        if ((type != STT_OBJECT && type != STT_TLS) || !entry.st_size || !entry.st_shndx ||
            !read_section(code, entry.st_shndx, &home))
            continue;
        *symbol = (hl_symbol){name,
                              entry.st_value,
                              entry.st_size,
                              type == STT_TLS,
                              home.sh_type == SHT_NOBITS,
                              symbol->index};
        return true;
    }
    return false;
}

bool hl_find_variable(const hl_bytes *code, const char *name, hl_symbol *symbol) {
    for (*symbol = (hl_symbol){0}; hl_next_variable(code, symbol);)
        if (!strcmp(symbol->name, name)) return true;
    return false;
}

static bool find_relocation(const hl_bytes *code, uint64_t offset, Elf64_Rela *found) {
    Elf64_Shdr table;
    for (size_t section = 0; read_section(code, section, &table); section++)
        for (size_t i = 0; table.sh_type == SHT_RELA && i < table.sh_size / sizeof *found; i++)
            if (read_entry(code, table.sh_offset, i, found, sizeof *found) &&
                found->r_offset == offset)
                return true;
    return false;
}

const char *hl_symbol_pointed_at(const hl_bytes *code, const char *pointer) {
    hl_symbol variable;
    Elf64_Rela relocation;
    Elf64_Sym entry;
    if (!hl_find_variable(code, pointer, &variable) ||
        !find_relocation(code, variable.offset, &relocation))
        return NULL;
    const char *name;
    for (size_t i = 1; (name = read_symbol(code, i, &entry)); i++)
        if (entry.st_size && entry.st_value == (uint64_t)relocation.r_addend &&
            ELF64_ST_BIND(entry.st_info) != STB_LOCAL)
            break;
    return name;
}
