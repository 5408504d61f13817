#include "compile/attributes.h"

#include "compile/lexer.h"
#include "compile/outline.h"

#include <stdlib.h>
#include <string.h>

/* Nothing is followed beyond these. */
enum { MAX_MACROS = 1024, MAX_MACRO_DEPTH = 8, MAX_LOOKAHEAD = 256, MAX_NESTING = 64 };
/* No built-in type needs more, so asking for this much never lowers an alignment. */
enum { LARGEST_ALIGNMENT = 16 };

/* What a word, or a macro in any of its definitions, stands for. */
enum {
    ATTRIBUTE = 1 << 0,
    ALIGNS = 1 << 1,
    PACKS = 1 << 2,
    UNKNOWN_TO_NVRTC = 1 << 3,
    TAKES_ARGUMENTS = 1 << 4,
    MIXED = 1 << 5, /* there is more to it than attributes */
    LAYOUT = ALIGNS | PACKS,
    INHERITED = ATTRIBUTE | LAYOUT | UNKNOWN_TO_NVRTC,
};

typedef struct cpl_attribute_macro {
    cpl_lexeme name;
    unsigned meaning;
} macro;

static cpl_lexeme peek(cpl_source_lexer lexer) {
    return cpl_lexeme_next(&lexer);
}

static macro *find_macro(const cpl_attribute_macros *macros, cpl_lexeme word) {
    for (size_t i = 0; i < macros->count; i++)
        if (macros->items[i].name.length == word.length &&
            memcmp(macros->items[i].name.text, word.text, word.length) == 0)
            return &macros->items[i];
    return NULL;
}

static unsigned meaning_of(const cpl_attribute_macros *macros, cpl_lexeme word) {
    if (word.kind != CPL_LEXEME_WORD)
        return 0;
    if (cpl_lexeme_is_among(word, " __align__ __builtin_align__ "))
        return ATTRIBUTE | ALIGNS | TAKES_ARGUMENTS;
    if (cpl_lexeme_is_among(word, " __attribute__ __attribute __declspec "))
        return ATTRIBUTE | TAKES_ARGUMENTS;
    if (cpl_lexeme_is_among(word, " aligned __aligned__ "))
        return ALIGNS;
    if (cpl_lexeme_is_among(word, " packed __packed__ "))
        return PACKS;
    if (cpl_lexeme_is_among(word, " vector_size __vector_size__ no_unique_address "))
        return UNKNOWN_TO_NVRTC;
    const macro *found = find_macro(macros, word);
    return found ? found->meaning : 0;
}

/* An attribute with its arguments. */
typedef struct attribute {
    unsigned meaning;
    bool is_large; /* its one number is an alignment that nothing exceeds */
} attribute;

/* Reads up to the bracket that closes the next lexeme, and gives what the words inside mean. */
static attribute read_brackets(const cpl_attribute_macros *macros, cpl_source_lexer *lexer) {
    attribute inside = {0};
    int depth = 0, count = 0, literals = 0;
    do {
        cpl_lexeme lexeme = cpl_lexeme_next(lexer);
        if (lexeme.kind == CPL_LEXEME_END)
            break;
        depth += cpl_lexeme_is_among(lexeme, " ( [ ") - cpl_lexeme_is_among(lexeme, " ) ] ");
        inside.meaning |= meaning_of(macros, lexeme) & INHERITED;
        if (lexeme.kind == CPL_LEXEME_LITERAL)
            inside.is_large = literals++ == 0 && strtol(lexeme.text, NULL, 0) >= LARGEST_ALIGNMENT;
    } while (depth > 0 && ++count < MAX_LOOKAHEAD);
    return inside;
}

/* Reads the arguments of `word`, if that starts an attribute. Otherwise the meaning is zero. */
static attribute read_attribute(const cpl_attribute_macros *macros, cpl_lexeme word,
                                cpl_source_lexer *lexer) {
    unsigned meaning = meaning_of(macros, word);
    attribute found = {0};
    if (!(meaning & ATTRIBUTE))
        return found;
    if ((meaning & TAKES_ARGUMENTS) && cpl_lexeme_is(peek(*lexer), "("))
        found = read_brackets(macros, lexer);
    found.meaning |= meaning;
    return found;
}

typedef struct definition {
    cpl_lexeme name;
    bool takes_arguments;
    cpl_source_lexer body;
} definition;

static cpl_source_lexer after_hash(cpl_lexeme directive) {
    return (cpl_source_lexer){directive.text + 1, directive.text + directive.length, true};
}

static bool read_definition(cpl_lexeme directive, definition *found) {
    found->body = after_hash(directive);
    if (!cpl_lexeme_is(cpl_lexeme_next(&found->body), "define"))
        return false;
    found->name = cpl_lexeme_next(&found->body);
    found->takes_arguments = found->body.at < found->body.end && *found->body.at == '(';
    if (found->takes_arguments)
        read_brackets(&(cpl_attribute_macros){0}, &found->body);
    return found->name.kind == CPL_LEXEME_WORD;
}

/* Returns whether the definition told anything new. */
static bool learn(cpl_arena *arena, cpl_attribute_macros *macros, definition defined) {
    unsigned meaning = defined.takes_arguments ? TAKES_ARGUMENTS : 0;
    for (cpl_lexeme lexeme; (lexeme = cpl_lexeme_next(&defined.body)).kind != CPL_LEXEME_END;) {
        unsigned part = read_attribute(macros, lexeme, &defined.body).meaning;
        if (!part)
            part = meaning_of(macros, lexeme) | MIXED;
        meaning |= part & (INHERITED | MIXED);
        /* As in `#define ALIGN __align__`. */
        if ((part & TAKES_ARGUMENTS) && defined.body.at == lexeme.text + lexeme.length)
            meaning |= TAKES_ARGUMENTS;
    }
    macro *known = find_macro(macros, defined.name);
    if (!known && (meaning & INHERITED) && macros->count < MAX_MACROS)
        known = CPL_ARENA_PUSH(arena, macros->items, macros->count);
    if (!known || !(meaning & ~known->meaning))
        return false;
    *known = (macro){defined.name, known->meaning | meaning};
    return true;
}

cpl_attribute_macros cpl_attribute_macros_read(cpl_arena *arena, const cpl_strings *texts) {
    definition *definitions = NULL, found;
    size_t count = 0;
    for (size_t i = 0; i < texts->count; i++) {
        cpl_source_lexer lexer = {texts->items[i], strchr(texts->items[i], '\0')};
        for (cpl_lexeme lexeme; (lexeme = cpl_lexeme_next(&lexer)).kind != CPL_LEXEME_END;)
            if (lexeme.kind == CPL_LEXEME_DIRECTIVE && read_definition(lexeme, &found) &&
                CPL_ARENA_PUSH(arena, definitions, count))
                definitions[count - 1] = found;
    }
    /* A macro may use one that is defined after it, and seems mixed until that one is known. So
     * the first pass finds the macros, and the second judges them. */
    cpl_attribute_macros macros = {0};
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < macros.count; i++)
            macros.items[i].meaning &= ~(unsigned)MIXED;
        bool changed = true;
        for (int round = 0; changed && round < MAX_MACRO_DEPTH; round++) {
            changed = false;
            for (size_t i = 0; i < count; i++)
                changed |= learn(arena, &macros, definitions[i]);
        }
    }
    return macros;
}

typedef struct insertion {
    size_t at, order;
    const char *text;
} insertion;

typedef struct editor {
    cpl_arena *arena;
    const cpl_attribute_macros *macros;
    const char *text;
    char *copy; /* with blanks where attributes were; NULL until the first edit */
    insertion *insertions;
    size_t insertion_count;
    unsigned uses;
} editor;

typedef struct brace {
    const char *keyword_end; /* of the `struct`, `enum` or the like that it belongs to, or NULL */
    size_t branch;           /* of the conditional in which that stands */
    bool in_attribute_macro; /* the type is the argument of one, as in PACK(struct {...}) */
} brace;

static bool insert(editor *e, const char *at, const char *text) {
    if (!e->copy)
        e->copy = (char *)cpl_arena_copy(e->arena, e->text, strlen(e->text));
    insertion *added = CPL_ARENA_PUSH(e->arena, e->insertions, e->insertion_count);
    if (added)
        *added = (insertion){(size_t)(at - e->text), e->insertion_count, text};
    return !e->arena->failed;
}

static void leave_to_nvcc(editor *e, const char *at) {
    insert(e, at, " __CUPOLA_NVCC_ONLY ");
}

/* Comments and line ends stay behind. */
static void move(editor *e, const char *start, const char *end, const char *to) {
    cpl_source_lexer lexer = {start, end, true};
    cpl_text moved = {0};
    const char *previous_end = NULL;
    for (cpl_lexeme lexeme; (lexeme = cpl_lexeme_next(&lexer)).kind != CPL_LEXEME_END;) {
        cpl_text_printf(&moved, "%s%.*s", lexeme.text == previous_end ? "" : " ",
                        (int)lexeme.length, lexeme.text);
        previous_end = lexer.at;
    }
    cpl_text_add(&moved, " ");
    if (!insert(e, to, cpl_arena_take(e->arena, &moved)))
        return;
    lexer = (cpl_source_lexer){start, end, true};
    for (cpl_lexeme lexeme; (lexeme = cpl_lexeme_next(&lexer)).kind != CPL_LEXEME_END;)
        memset(e->copy + (lexeme.text - e->text), ' ', lexeme.length);
}

/* The brace that opens the body, if the keyword before `lexer` starts the definition of a type. */
static const char *find_body(const editor *e, cpl_source_lexer lexer) {
    int names = 0, angles = 0;
    bool in_bases = false;
    for (int count = 0; count < MAX_LOOKAHEAD; count++) {
        cpl_source_lexer before = lexer;
        cpl_lexeme lexeme = cpl_lexeme_next(&lexer);
        if (cpl_lexeme_is(lexeme, "{"))
            return lexeme.text;
        if (lexeme.kind == CPL_LEXEME_END || cpl_lexeme_is_among(lexeme, " ; } "))
            return NULL;
        angles += cpl_lexeme_is(lexeme, "<") - cpl_lexeme_is(lexeme, ">");
        if (in_bases || angles > 0 || lexeme.kind == CPL_LEXEME_DIRECTIVE ||
            read_attribute(e->macros, lexeme, &lexer).meaning)
            continue;
        if (cpl_lexeme_is(lexeme, ":")) {
            in_bases = !cpl_lexeme_is(peek(lexer), ":");
            lexer.at += !in_bases && *lexer.at == ':';
        } else if (lexeme.kind == CPL_LEXEME_WORD) {
            names += !cpl_lexeme_is(lexeme, "alignas");
        } else if (cpl_lexeme_is(lexeme, "[") || (cpl_lexeme_is(lexeme, "(") && names < 2)) {
            /* A macro may make the name. After a second word, these are a function's brackets. */
            lexer = before;
            read_brackets(e->macros, &lexer);
        } else if (angles < 0 || !cpl_lexeme_is_among(lexeme, " > # ")) {
            return NULL;
        }
    }
    return NULL;
}

static void note_attribute(editor *e, attribute found, bool on_type_or_member) {
    if (found.meaning & PACKS)
        e->uses |= CPL_USES_PACKING;
    if (found.meaning & UNKNOWN_TO_NVRTC)
        e->uses |= CPL_USES_GCC_ATTRIBUTES;
    if ((found.meaning & ALIGNS) && !found.is_large && on_type_or_member)
        e->uses |= CPL_USES_SMALL_ALIGNMENT;
}

/* After a block, attributes start a declaration, which has a type as well as a name. */
static bool ends_declaration(cpl_source_lexer lexer) {
    cpl_lexeme next = cpl_lexeme_next(&lexer);
    if (next.kind == CPL_LEXEME_WORD)
        next = cpl_lexeme_next(&lexer);
    return next.kind == CPL_LEXEME_END || cpl_lexeme_is_among(next, " ; , ");
}

/* Deals with the attributes that follow the closing brace before `lexer`. */
static void close_brace(editor *e, brace opened, size_t branch, cpl_source_lexer lexer) {
    if (opened.in_attribute_macro && cpl_lexeme_is_among(peek(lexer), " ) , "))
        leave_to_nvcc(e, lexer.at);
    bool movable = opened.branch == branch;
    for (int count = 0; count < MAX_NESTING; count++) {
        cpl_lexeme lexeme = cpl_lexeme_next(&lexer);
        if (lexeme.kind == CPL_LEXEME_DIRECTIVE) {
            movable = false;
            continue;
        }
        attribute found = read_attribute(e->macros, lexeme, &lexer);
        if (!found.meaning)
            return;
        note_attribute(e, found, opened.keyword_end != NULL);
        if (!(found.meaning & LAYOUT))
            continue;
        bool mixed = found.meaning & MIXED;
        if (opened.keyword_end && movable && !mixed)
            move(e, lexeme.text, lexer.at, opened.keyword_end);
        else if (opened.keyword_end || (!mixed && ends_declaration(lexer)))
            leave_to_nvcc(e, lexeme.text);
    }
}

/* The branches of the conditionals that are open, each with a number of its own. */
typedef struct branches {
    size_t open[MAX_NESTING], depth, count;
} branches;

static void follow_conditional(branches *b, cpl_lexeme name) {
    if (cpl_lexeme_is(name, "endif")) {
        b->depth -= b->depth > 0;
    } else if (cpl_lexeme_is_among(name, " if ifdef ifndef else elif ")) {
        b->depth += *name.text == 'i';
        b->open[b->depth % MAX_NESTING] = ++b->count;
    }
}

/* Edits a file, or the body of a macro. */
static void edit(editor *e, cpl_source_lexer lexer, bool is_file) {
    brace open[MAX_NESTING] = {0}, next = {0};
    branches conditionals = {0};
    size_t depth = 0;
    const char *body = NULL; /* the brace that `next` describes */
    bool after_attribute_macro = false;
    for (cpl_lexeme lexeme; (lexeme = cpl_lexeme_next(&lexer)).kind != CPL_LEXEME_END;) {
        size_t branch = conditionals.open[conditionals.depth % MAX_NESTING];
        definition defined;
        if (lexeme.kind == CPL_LEXEME_DIRECTIVE) {
            follow_conditional(&conditionals, peek(after_hash(lexeme)));
            if (is_file && read_definition(lexeme, &defined))
                edit(e, defined.body, false);
        } else if (cpl_lexeme_is(lexeme, "{")) {
            open[++depth % MAX_NESTING] = lexeme.text == body ? next : (brace){0};
            body = NULL;
        } else if (cpl_lexeme_is(lexeme, "}")) {
            close_brace(e, depth > 0 ? open[depth-- % MAX_NESTING] : (brace){0}, branch, lexer);
        } else if (cpl_lexeme_is(lexeme, "[") && cpl_lexeme_is(peek(lexer), "[")) {
            cpl_source_lexer inside = lexer;
            if (read_brackets(e->macros, &inside).meaning)
                e->uses |= CPL_USES_GCC_ATTRIBUTES;
        } else if (!body && cpl_lexeme_is_among(lexeme, " struct union class enum ")) {
            if (cpl_lexeme_is(lexeme, "enum") && cpl_lexeme_is_among(peek(lexer), " struct class "))
                cpl_lexeme_next(&lexer);
            body = find_body(e, lexer);
            next = (brace){lexer.at, branch, after_attribute_macro};
        } else if (!cpl_lexeme_is_among(lexeme, " ( typedef ")) {
            cpl_source_lexer arguments = lexer;
            attribute found = read_attribute(e->macros, lexeme, &arguments);
            note_attribute(e, found, body || open[depth % MAX_NESTING].keyword_end);
            after_attribute_macro =
                (found.meaning & LAYOUT) && (found.meaning & MIXED) && arguments.at > lexer.at;
        }
    }
}

static int compare_insertions(const void *left, const void *right) {
    const insertion *a = left, *b = right;
    if (a->at != b->at)
        return a->at < b->at ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

const char *cpl_attributes_move(cpl_arena *arena, const cpl_attribute_macros *macros,
                                const char *text, unsigned *uses) {
    editor e = {arena, macros, text};
    edit(&e, (cpl_source_lexer){text, strchr(text, '\0')}, true);
    *uses |= e.uses;
    if (e.insertion_count == 0 || arena->failed)
        return text;
    qsort(e.insertions, e.insertion_count, sizeof *e.insertions, compare_insertions);
    cpl_text edited = {0};
    size_t done = 0;
    for (size_t i = 0; i < e.insertion_count; i++) {
        cpl_text_append(&edited, e.copy + done, e.insertions[i].at - done);
        cpl_text_add(&edited, e.insertions[i].text);
        done = e.insertions[i].at;
    }
    cpl_text_add(&edited, e.copy + done);
    return cpl_arena_take(arena, &edited);
}
