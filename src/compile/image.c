#include "compile/image.h"

#include "compile/lexer.h"
#include "driver/capability.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

static void add_kernel(cpl_arena *arena, cpl_contents *contents, const char *symbol,
                       const cupola_parameter *parameters, size_t count) {
    cupola_signature *kernel = CPL_ARENA_PUSH(arena, contents->kernels, contents->kernel_count);
    if (!kernel)
        return;
    *kernel = (cupola_signature){
        .symbol = symbol, .parameter_count = (int)count, .parameters = parameters};
    for (size_t i = 0; i < count; i++)
        if (kernel->argument_bytes < parameters[i].offset + parameters[i].bytes)
            kernel->argument_bytes = parameters[i].offset + parameters[i].bytes;
}

static void add_variable(cpl_arena *arena, cpl_contents *contents, const char *symbol,
                         int64_t bytes, cupola_variable_class variable_class) {
    /* The compiler's own: string literals, tables for the math functions, and nv::target's
     * constants. */
    if (*symbol == '$' || *symbol == '.' || strstr(symbol, "2nv6target") ||
        (cpl_starts_with(symbol, "__") && !cpl_starts_with(symbol, "__nv_static_")))
        return;
    cupola_variable *added = CPL_ARENA_PUSH(arena, contents->variables, contents->variable_count);
    if (added)
        *added = (cupola_variable){NULL, symbol, bytes, variable_class};
}

/* PTX. Its comments and words are C's, and a directive is a dot before a word. */

typedef struct declaration {
    const char *symbol;
    int64_t bytes, alignment;
    bool managed;
} declaration;

static int64_t number_at(const char *text) {
    return strtoll(text, NULL, 0) & INT32_MAX;
}

/* Reads `.align 8 .b8 name[16]` and the like, and stops before whatever follows. */
static declaration read_declaration(cpl_arena *arena, cpl_source_lexer *lexer) {
    declaration found = {.bytes = 1};
    int64_t lanes = 1;
    bool aligns_pointee = false;
    while (!found.symbol) {
        cpl_lexeme lexeme = cpl_lexeme_next(lexer);
        if (lexeme.kind == CPL_LEXEME_END)
            return found;
        if (lexeme.kind == CPL_LEXEME_WORD)
            found.symbol = cpl_arena_copy(arena, lexeme.text, lexeme.length);
        if (!cpl_lexeme_is(lexeme, "."))
            continue;
        cpl_lexeme word = cpl_lexeme_next(lexer);
        aligns_pointee |= cpl_lexeme_is(word, "ptr");
        found.managed |= cpl_lexeme_is(word, "managed");
        if (cpl_lexeme_is(word, "align") && !aligns_pointee)
            found.alignment = number_at(cpl_lexeme_next(lexer).text);
        else if (cpl_lexeme_is_among(word, " v2 v4 "))
            lanes = word.text[1] - '0';
        else if (word.length > 1 && strchr("bsuf", *word.text) && number_at(word.text + 1) > 0)
            found.bytes = (number_at(word.text + 1) & 255) / 8;
    }
    found.bytes *= lanes;
    found.alignment = found.alignment ? found.alignment : found.bytes;
    for (cpl_source_lexer ahead = *lexer; cpl_lexeme_is(cpl_lexeme_next(&ahead), "[");
         *lexer = ahead) {
        int64_t extent = strtoll(cpl_lexeme_next(&ahead).text, NULL, 0);
        if (extent < 0 || __builtin_mul_overflow(found.bytes, extent, &found.bytes))
            found.bytes = 0;
        cpl_lexeme_next(&ahead);
    }
    return found;
}

static void read_entry(cpl_arena *arena, cpl_source_lexer *lexer, cpl_contents *contents) {
    cpl_lexeme name = cpl_lexeme_next(lexer), next = cpl_lexeme_next(lexer);
    cupola_parameter *parameters = NULL;
    size_t count = 0;
    for (int64_t end = 0; cpl_lexeme_is(next, "(") || cpl_lexeme_is(next, ",");) {
        if (!cpl_lexeme_is(next = cpl_lexeme_next(lexer), "."))
            break;
        cpl_lexeme_next(lexer);
        declaration found = read_declaration(arena, lexer);
        cupola_parameter *added = CPL_ARENA_PUSH(arena, parameters, count);
        if (!added || found.alignment == 0 || found.bytes > INT32_MAX)
            return;
        added->offset = (end + found.alignment - 1) / found.alignment * found.alignment;
        added->bytes = found.bytes;
        end = added->offset + added->bytes;
        next = cpl_lexeme_next(lexer);
    }
    /* A prototype ends in a semicolon, and a definition goes on to its body. */
    while (next.kind != CPL_LEXEME_END && !cpl_lexeme_is_among(next, " { ; "))
        next = cpl_lexeme_next(lexer);
    if (cpl_lexeme_is(next, "{")) {
        add_kernel(arena, contents, cpl_arena_copy(arena, name.text, name.length), parameters,
                   count);
        lexer->at = next.text;
    }
}

static void read_ptx(cpl_arena *arena, const char *text, size_t size, cpl_contents *contents) {
    cpl_source_lexer lexer = {text, text + size};
    int depth = 0;
    bool is_extern = false;
    for (cpl_lexeme lexeme; (lexeme = cpl_lexeme_next(&lexer)).kind != CPL_LEXEME_END;) {
        depth += cpl_lexeme_is(lexeme, "{") - cpl_lexeme_is(lexeme, "}");
        if (depth > 0 || !cpl_lexeme_is(lexeme, "."))
            continue;
        cpl_lexeme word = cpl_lexeme_next(&lexer);
        if (cpl_lexeme_is(word, "entry")) {
            read_entry(arena, &lexer, contents);
        } else if (cpl_lexeme_is(word, "target")) {
            cpl_lexeme name = cpl_lexeme_next(&lexer);
            contents->architecture = cpl_arena_copy(arena, name.text, name.length);
        } else if (cpl_lexeme_is_among(word, " global const ") && !is_extern) {
            declaration found = read_declaration(arena, &lexer);
            cupola_variable_class space =
                cpl_lexeme_is(word, "const") ? CUPOLA_VARIABLE_CONSTANT : CUPOLA_VARIABLE_GLOBAL;
            if (found.symbol)
                add_variable(arena, contents, found.symbol, found.bytes,
                             found.managed ? CUPOLA_VARIABLE_MANAGED : space);
        }
        is_extern = cpl_lexeme_is(word, "extern");
    }
}

/* A cubin is an ELF file. The section .nv.info.<kernel> holds attributes: a format byte, a kind
 * byte, and 16 bits that are either the value or the length of one that follows. */

enum {
    SYMBOL_IS_MANAGED = 0x04,
    SYMBOL_IS_KERNEL = 0x10,
    FORMAT_WITH_LENGTH = 4,
    ATTRIBUTE_FRAME_BYTES = 0x11,
    ATTRIBUTE_STACK_BYTES = 0x12, /* with the frames of what the kernel calls */
    ATTRIBUTE_PARAMETER = 0x17,
    ATTRIBUTE_REGISTERS = 0x2F,
    ATTRIBUTE_LARGE_PARAMETER = 0x45,
    PARAMETER_SIZE_SHIFT = 18,
    /* From Hopper on, a finished kernel's shared memory starts with the driver's own. */
    RESERVED_SHARED_BYTES = 1024,
};

typedef struct cubin {
    const char *bytes;
    size_t size;
    Elf64_Ehdr header;
} cubin;

static bool holds(const cubin *file, uint64_t offset, uint64_t length) {
    return offset <= file->size && length <= file->size - offset;
}

/* Empty if the index is out of range. */
static Elf64_Shdr section_header(const cubin *file, size_t index) {
    Elf64_Shdr section = {0};
    if (index < file->header.e_shnum)
        memcpy(&section, file->bytes + file->header.e_shoff + index * sizeof section,
               sizeof section);
    return section;
}

/* Only a section that the file holds has a size. */
static Elf64_Shdr section_at(const cubin *file, size_t index) {
    Elf64_Shdr section = section_header(file, index);
    if (!holds(file, section.sh_offset, section.sh_size))
        section.sh_size = 0;
    return section;
}

static const char *string_at(const cubin *file, size_t table, size_t offset) {
    Elf64_Shdr strings = section_at(file, table);
    return offset < strings.sh_size ? file->bytes + strings.sh_offset + offset : "";
}

static const char *section_name(const cubin *file, Elf64_Shdr section) {
    return string_at(file, file->header.e_shstrndx, section.sh_name);
}

/* Zero if there is none. */
static size_t find_section(const cubin *file, const char *prefix, const char *name) {
    size_t length = strlen(prefix);
    for (size_t i = 1; i < file->header.e_shnum; i++) {
        const char *section = section_name(file, section_at(file, i));
        if (strncmp(section, prefix, length) == 0 && strcmp(section + length, name) == 0)
            return i;
    }
    return 0;
}

static void read_cubin_kernel(cpl_arena *arena, const cubin *file, const char *symbol,
                              Elf64_Shdr info, cpl_contents *contents) {
    struct {
        uint8_t format, kind;
        uint16_t length;
        uint32_t index;
        uint16_t ordinal, offset;
        uint32_t size;
    } attribute;
    cupola_parameter *parameters = NULL;
    size_t count = 0;
    for (size_t at = 0; at + sizeof attribute <= info.sh_size;) {
        memcpy(&attribute, file->bytes + info.sh_offset + at, sizeof attribute);
        at += 4 + (attribute.format == FORMAT_WITH_LENGTH ? attribute.length : 0);
        bool is_large = attribute.kind == ATTRIBUTE_LARGE_PARAMETER;
        if (!is_large && attribute.kind != ATTRIBUTE_PARAMETER)
            continue;
        while (count <= attribute.ordinal)
            if (count * sizeof attribute > info.sh_size ||
                !CPL_ARENA_PUSH(arena, parameters, count))
                return;
        parameters[attribute.ordinal].offset = attribute.offset;
        parameters[attribute.ordinal].bytes =
            is_large ? attribute.size & 0xFFFF : attribute.size >> PARAMETER_SIZE_SHIFT;
    }
    add_kernel(arena, contents, symbol, parameters, count);
}

static void read_symbol(cpl_arena *arena, const cubin *file, Elf64_Sym symbol, const char *name,
                        cpl_contents *contents) {
    const char *home = section_name(file, section_at(file, symbol.st_shndx));
    int type = ELF64_ST_TYPE(symbol.st_info);
    if (symbol.st_shndx == SHN_UNDEF || type == STT_SECTION)
        return;
    if (type == STT_FUNC && (symbol.st_other & SYMBOL_IS_KERNEL)) {
        size_t info = find_section(file, ".nv.info.", name);
        if (info)
            read_cubin_kernel(arena, file, name, section_at(file, info), contents);
    } else if (strcmp(home, ".nv.constant3") == 0) {
        add_variable(arena, contents, name, (int64_t)symbol.st_size, CUPOLA_VARIABLE_CONSTANT);
    } else if (cpl_starts_with(home, ".nv.global")) {
        add_variable(arena, contents, name, (int64_t)symbol.st_size,
                     symbol.st_other & SYMBOL_IS_MANAGED ? CUPOLA_VARIABLE_MANAGED
                                                         : CUPOLA_VARIABLE_GLOBAL);
    }
}

/* One with no sections, if their table is damaged. */
static cubin open_cubin(const char *image, size_t size) {
    cubin file = {image, size};
    memcpy(&file.header, image, sizeof file.header);
    if (!holds(&file, file.header.e_shoff, file.header.e_shnum * sizeof(Elf64_Shdr)))
        file.header.e_shnum = 0;
    return file;
}

/* It is a byte of the header's flags, which moved in version 8 of the format. */
static int architecture_of(const cubin *file) {
    return (int)(file->header.e_flags >> (file->header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0)) & 255;
}

/* False past the last. */
static bool symbol_at(const cubin *file, Elf64_Shdr table, size_t index, Elf64_Sym *symbol,
                      const char **name) {
    if (index >= table.sh_size / sizeof *symbol)
        return false;
    memcpy(symbol, file->bytes + table.sh_offset + index * sizeof *symbol, sizeof *symbol);
    *name = string_at(file, table.sh_link, symbol->st_name);
    return true;
}

static void read_cubin(cpl_arena *arena, cubin file, cpl_contents *contents) {
    contents->architecture = cpl_arena_printf(arena, "sm_%d", architecture_of(&file));
    Elf64_Shdr table = section_at(&file, find_section(&file, ".symtab", ""));
    Elf64_Sym symbol;
    const char *name;
    for (size_t i = 0; symbol_at(&file, table, i, &symbol, &name); i++)
        read_symbol(arena, &file, symbol, name, contents);
}

void cpl_cubin_resources(const char *image, size_t size, const char *symbol,
                         cupola_resources *resources) {
    cubin file = open_cubin(image, size);
    Elf64_Shdr table = section_at(&file, find_section(&file, ".symtab", ""));
    Elf64_Shdr info = section_at(&file, find_section(&file, ".nv.info", ""));
    struct {
        uint8_t format, kind;
        uint16_t length;
        uint32_t symbol;
        int32_t value; /* a stack's is -1 if the kernel recurses */
    } attribute;
    for (size_t at = 0; at + sizeof attribute <= info.sh_size;) {
        memcpy(&attribute, image + info.sh_offset + at, sizeof attribute);
        at += 4 + (attribute.format == FORMAT_WITH_LENGTH ? attribute.length : 0);
        Elf64_Sym owner;
        const char *name;
        if (!symbol_at(&file, table, attribute.symbol, &owner, &name) || strcmp(name, symbol) != 0)
            continue;
        if (attribute.kind == ATTRIBUTE_REGISTERS)
            resources->registers = attribute.value;
        if ((attribute.kind == ATTRIBUTE_FRAME_BYTES || attribute.kind == ATTRIBUTE_STACK_BYTES) &&
            attribute.value > resources->stack_bytes)
            resources->stack_bytes = attribute.value;
    }
    int64_t shared =
        (int64_t)section_header(&file, find_section(&file, ".nv.shared.", symbol)).sh_size;
    bool reserves = file.header.e_type == ET_EXEC && shared >= RESERVED_SHARED_BYTES &&
                    architecture_of(&file) >= CPL_HOPPER;
    resources->shared_bytes = shared - (reserves ? RESERVED_SHARED_BYTES : 0);
}

cpl_contents cpl_image_read(cpl_arena *arena, const char *image, size_t size) {
    static const char lto_magic[] = "\xED"
                                    "CN\x7F";
    cpl_contents contents = {.format = CUPOLA_FORMAT_FATBIN, .architecture = ""};
    if (size >= sizeof(Elf64_Ehdr) && memcmp(image, ELFMAG, SELFMAG) == 0) {
        /* Any other is a host's object file. */
        if (open_cubin(image, size).header.e_machine != EM_CUDA)
            return contents;
        contents.format = CUPOLA_FORMAT_CUBIN;
        read_cubin(arena, open_cubin(image, size), &contents);
    } else if (cpl_starts_with(image, lto_magic)) {
        contents.format = CUPOLA_FORMAT_LTO_IR;
    } else if (strstr(image, ".version")) {
        contents.format = CUPOLA_FORMAT_PTX;
        read_ptx(arena, image, strlen(image), &contents);
    }
    return contents;
}
