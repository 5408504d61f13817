/* A cooperative launch leaves the address of the grid's counter in %envreg1 and %envreg2, and any
 * other leaves zero there. grid.sync() compiles to this:
 *
 *     setp.ne.s64 %p1, %address, 0;   @%p1 bra VALID;   trap;
 *   VALID:
 *     barrier.sync 0;                 the site, which every thread passes
 *     @%not_first bra DONE;           atom.add.release.gpu.u32 ...
 *
 * A kernel has a grid barrier if it reads those registers and has a site, itself or through calls.
 * It needs one only if a launch with no address is sure to fault: every path to the kernel's end
 * passes a site, and a zero address leads each of them to a trap. A branch or a loop that a launch
 * may skip leaves a path with no site. The trap tells the grid's barrier from a program's own copy.
 */
#include "compile/image.h"

#include "base/table.h"
#include "compile/lexer.h"

#include <string.h>

enum { MAX_CALL_DEPTH = 64, MAX_OPERANDS = 4 };

typedef enum step_kind { BRANCH, CALL, BARRIER, ARRIVAL, TRAP, RETURN, EXIT, LABEL } step_kind;

/* What a register holds when the address is zero. */
typedef enum value { UNKNOWN, ZERO, ONE } value;

/* Only the instructions that matter here. */
typedef struct step {
    step_kind kind;
    bool is_guarded;
    value guard;
    cpl_lexeme name; /* of a label, or of what a branch or a call names */
    size_t target;   /* of a branch; the number of steps if its label is missing */
    bool is_site;    /* the grid's barrier, or a call of a function that needs it */
    bool may_exit;   /* a call of a function that can end the thread */
    unsigned seen;   /* in the search of this number */
} step;

typedef struct function {
    cpl_source_lexer body;
    bool is_judged, reads_address, may_exit;
    cupola_grid_sync sync;
} function;

typedef struct analysis {
    cpl_arena *arena;
    cpl_table functions; /* by symbol */
} analysis;

typedef struct control_flow {
    cpl_arena *arena;
    step *steps;
    size_t count;
    size_t *stack;
    unsigned searches;
    bool reads_address;
    cpl_table values; /* by a register's name, for those that follow from the address */
} control_flow;

typedef struct instruction {
    cpl_lexeme opcode; /* with its modifiers */
    cpl_lexeme operands[MAX_OPERANDS];
    size_t operand_count; /* of those outside parentheses */
} instruction;

bool cpl_grid_sync_is_possible(const char *ptx) {
    return strstr(ptx, "%envreg") != NULL;
}

static bool is_opcode(cpl_lexeme opcode, const char *start) {
    size_t length = strlen(start);
    return opcode.length >= length && memcmp(opcode.text, start, length) == 0 &&
           (opcode.length == length || opcode.text[length] == '.');
}

/* The lexer is past the opcode's first word. */
static instruction read_instruction(cpl_source_lexer *lexer, cpl_lexeme first) {
    while (lexer->at < lexer->end && !strchr(" \t\r\n;(", *lexer->at))
        lexer->at++;
    instruction found = {{CPL_LEXEME_WORD, first.text, (size_t)(lexer->at - first.text)}};
    for (int depth = 0;;) {
        cpl_lexeme next = cpl_lexeme_next(lexer);
        if (next.kind == CPL_LEXEME_END || cpl_lexeme_is(next, ";"))
            return found;
        depth += cpl_lexeme_is(next, "(") - cpl_lexeme_is(next, ")");
        if (depth == 0 && next.kind != CPL_LEXEME_MARK && found.operand_count < MAX_OPERANDS)
            found.operands[found.operand_count++] = next;
    }
}

static const value known[] = {UNKNOWN, ZERO, ONE};

static value value_of(const control_flow *f, cpl_lexeme name) {
    if (cpl_lexeme_is_among(name, " envreg1 envreg2 "))
        return ZERO;
    const value *found = name.length ? cpl_table_get(&f->values, name.text, name.length) : NULL;
    return found ? *found : UNKNOWN;
}

/* The compiler sets each of these registers once, so the order of the text serves. */
static void follow_address(control_flow *f, const instruction *in) {
    if (in->operand_count < 2 || value_of(f, in->operands[1]) != ZERO)
        return;
    bool tests = cpl_lexeme_is(in->operands[2], "0");
    value result = UNKNOWN;
    if (is_opcode(in->opcode, "mov") || is_opcode(in->opcode, "cvt") ||
        is_opcode(in->opcode, "bfi") || is_opcode(in->opcode, "shl") ||
        (is_opcode(in->opcode, "or") && value_of(f, in->operands[2]) == ZERO) ||
        (tests && is_opcode(in->opcode, "setp.ne")))
        result = ZERO;
    else if (tests && is_opcode(in->opcode, "setp.eq"))
        result = ONE;
    cpl_lexeme name = in->operands[0];
    if (result && !value_of(f, name) &&
        cpl_table_put(&f->values, name.text, name.length, (void *)&known[result]) != CUPOLA_OK)
        f->arena->failed = true;
}

static void add_step(control_flow *f, step added) {
    step *place = CPL_ARENA_PUSH(f->arena, f->steps, f->count);
    if (place)
        *place = added;
}

static void note_instruction(control_flow *f, const instruction *in, step guarded) {
    static const struct {
        const char *opcode;
        step_kind kind;
    } kinds[] = {
        {"bra", BRANCH},           {"call", CALL},
        {"barrier.sync", BARRIER}, {"trap", TRAP},
        {"ret", RETURN},           {"exit", EXIT},
        {"brx", RETURN},           {"atom.add.release.gpu.u32", ARRIVAL},
    };
    follow_address(f, in);
    for (size_t i = 0; i < CPL_COUNT(kinds); i++)
        if (is_opcode(in->opcode, kinds[i].opcode)) {
            guarded.kind = kinds[i].kind;
            guarded.name = in->operands[0];
            /* -G leaves the barrier in a function of its own. */
            if (guarded.name.length &&
                memmem(guarded.name.text, guarded.name.length, "14__barrier_sync", 16))
                guarded.kind = BARRIER;
            add_step(f, guarded);
        }
}

static value opposite(value held) {
    return held == UNKNOWN ? UNKNOWN : held == ZERO ? ONE : ZERO;
}

static step read_guard(const control_flow *f, cpl_source_lexer *lexer) {
    bool negated = false;
    cpl_lexeme name;
    while ((name = cpl_lexeme_next(lexer)).kind == CPL_LEXEME_MARK)
        negated |= cpl_lexeme_is(name, "!");
    value held = value_of(f, name);
    return (step){.is_guarded = true, .guard = negated ? opposite(held) : held};
}

static void read_steps(control_flow *f, cpl_source_lexer lexer) {
    step guarded = {0};
    add_step(f, (step){LABEL}); /* the entry, which no branch names */
    for (cpl_lexeme first; (first = cpl_lexeme_next(&lexer)).kind != CPL_LEXEME_END;) {
        cpl_source_lexer ahead = lexer;
        cpl_lexeme second = cpl_lexeme_next(&ahead);
        if (cpl_lexeme_is(first, "@")) {
            guarded = read_guard(f, &lexer);
        } else if (cpl_lexeme_is(first, ".") && cpl_lexeme_is(second, "loc")) {
            /* The one statement with no semicolon. */
            const char *end = memchr(lexer.at, '\n', (size_t)(lexer.end - lexer.at));
            lexer.at = end ? end : lexer.end;
        } else if (first.kind == CPL_LEXEME_WORD && cpl_lexeme_is(second, ":")) {
            add_step(f, (step){LABEL, .name = first});
        } else if (first.kind == CPL_LEXEME_WORD) {
            instruction in = read_instruction(&lexer, first);
            note_instruction(f, &in, guarded);
            guarded = (step){0};
        }
    }
}

static bool is_label(const control_flow *f, size_t index, cpl_lexeme name) {
    return index > 0 && index < f->count && f->steps[index].kind == LABEL &&
           f->steps[index].name.length == name.length &&
           memcmp(f->steps[index].name.text, name.text, name.length) == 0;
}

/* Inline assembly may repeat a label in braces of its own, so the nearest is taken. */
static size_t find_label(const control_flow *f, size_t from) {
    cpl_lexeme name = f->steps[from].name;
    for (size_t distance = 1; distance < f->count; distance++) {
        if (is_label(f, from - distance, name))
            return from - distance;
        if (is_label(f, from + distance, name))
            return from + distance;
    }
    return f->count;
}

/* The paths that a search follows. */
typedef enum paths { ALL_PATHS, PATHS_WITHOUT_SITES, PATHS_AT_ZERO } paths;

/* Returns how many there are. The number of steps stands for the function's end. */
static int successors(const control_flow *f, size_t index, paths taken, size_t next[2]) {
    const step *s = &f->steps[index];
    value runs = !s->is_guarded ? ONE : taken == PATHS_AT_ZERO ? s->guard : UNKNOWN;
    bool stops = s->kind == TRAP || (s->is_site && taken == PATHS_WITHOUT_SITES) ||
                 (s->is_site && taken == PATHS_AT_ZERO && s->kind == CALL);
    bool leaves = s->kind == BRANCH || s->kind == RETURN || s->kind == EXIT;
    int count = 0;
    if (runs != ZERO && !stops && (leaves || s->may_exit))
        next[count++] = s->kind == BRANCH ? s->target : f->count;
    if (runs != ONE || !(stops || leaves))
        next[count++] = index + 1;
    return count;
}

static bool can_end(control_flow *f, paths taken) {
    size_t depth = 0, next[2];
    f->searches++;
    f->stack[depth++] = 0;
    while (depth > 0)
        for (int i = successors(f, f->stack[--depth], taken, next); i-- > 0;) {
            if (next[i] == f->count)
                return true;
            if (f->steps[next[i]].seen != f->searches) {
                f->steps[next[i]].seen = f->searches;
                f->stack[depth++] = next[i];
            }
        }
    return false;
}

/* A function that is handed the address does not show which trap is about it, so any will do. */
static bool traps_at_zero(control_flow *f) {
    if (f->reads_address)
        return !can_end(f, PATHS_AT_ZERO);
    for (size_t i = 0; i < f->count; i++)
        if (f->steps[i].kind == TRAP || (f->steps[i].kind == CALL && f->steps[i].is_site))
            return true;
    return false;
}

static cupola_grid_sync judge_sites(control_flow *f) {
    f->stack = cpl_arena_alloc(f->arena, f->count * sizeof *f->stack);
    if (!f->stack)
        return CUPOLA_GRID_SYNC_NONE;
    for (size_t i = 0; i < f->count; i++)
        if (f->steps[i].kind == BRANCH)
            f->steps[i].target = find_label(f, i);
    /* A kernel that loops for ever has no path to judge it by. */
    return can_end(f, ALL_PATHS) && !can_end(f, PATHS_WITHOUT_SITES) && traps_at_zero(f)
               ? CUPOLA_GRID_SYNC_NEEDED
               : CUPOLA_GRID_SYNC_CONDITIONAL;
}

static const function *judge(analysis *a, const char *symbol, size_t length, int depth) {
    function *fn = length ? cpl_table_get(&a->functions, symbol, length) : NULL;
    if (!fn || fn->is_judged || depth > MAX_CALL_DEPTH)
        return fn;
    fn->is_judged = true;
    control_flow f = {a->arena};
    read_steps(&f, fn->body);
    fn->reads_address = f.reads_address = f.values.count > 0;
    cpl_table_clear(&f.values, NULL);

    /* The first block adds 2^31 less the number of the others, which no other code does. */
    bool flips_counter =
        memmem(fn->body.at, (size_t)(fn->body.end - fn->body.at), "-214748364", 10);
    step *barrier = NULL;
    bool has_site = false;
    for (size_t i = 0; i < f.count; i++) {
        step *s = &f.steps[i];
        const function *callee =
            s->kind == CALL ? judge(a, s->name.text, s->name.length, depth + 1) : NULL;
        if (callee) {
            fn->reads_address |= callee->reads_address;
            fn->sync = callee->sync ? CUPOLA_GRID_SYNC_CONDITIONAL : fn->sync;
            s->is_site = callee->sync == CUPOLA_GRID_SYNC_NEEDED;
            s->may_exit = callee->may_exit;
            has_site |= s->is_site;
        }
        fn->may_exit |= s->kind == EXIT || s->may_exit;
        barrier = s->kind == BARRIER ? s : barrier;
        if (s->kind == ARRIVAL && barrier && flips_counter)
            has_site = barrier->is_site = true;
    }
    if (has_site)
        fn->sync = judge_sites(&f);
    return fn;
}

/* A function's name is the last word outside parentheses that follows no dot. */
static void list_functions(analysis *a, const char *ptx) {
    cpl_source_lexer lexer = {ptx, ptx + strlen(ptx)};
    cpl_lexeme name = {0}, previous = {0};
    const char *body = NULL;
    int braces = 0, parentheses = 0;
    for (cpl_lexeme next; (next = cpl_lexeme_next(&lexer)).kind != CPL_LEXEME_END;
         previous = next) {
        parentheses += cpl_lexeme_is(next, "(") - cpl_lexeme_is(next, ")");
        if (braces == 0 && parentheses == 0 && next.kind == CPL_LEXEME_WORD &&
            !cpl_lexeme_is(previous, "."))
            name = next;
        if (cpl_lexeme_is(next, "{") && braces++ == 0)
            body = cpl_lexeme_is(previous, "=") ? NULL : lexer.at;
        if (!cpl_lexeme_is(next, "}") || --braces != 0 || !body || name.length == 0 ||
            cpl_table_get(&a->functions, name.text, name.length))
            continue;
        function *added = cpl_arena_alloc(a->arena, sizeof *added);
        if (added)
            added->body = (cpl_source_lexer){body, next.text};
        if (added && cpl_table_put(&a->functions, name.text, name.length, added) != CUPOLA_OK)
            a->arena->failed = true;
    }
}

void cpl_grid_sync_read(cpl_arena *arena, const char *ptx, cupola_signature *kernels,
                        size_t count) {
    if (!cpl_grid_sync_is_possible(ptx))
        return;
    cpl_arena scratch = {0};
    analysis a = {&scratch};
    list_functions(&a, ptx);
    for (size_t i = 0; i < count; i++) {
        const function *fn = judge(&a, kernels[i].symbol, strlen(kernels[i].symbol), 0);
        if (fn && fn->reads_address && fn->sync > kernels[i].grid_sync)
            kernels[i].grid_sync = fn->sync;
    }
    cpl_table_clear(&a.functions, NULL);
    arena->failed |= scratch.failed;
    cpl_arena_free(&scratch);
}
