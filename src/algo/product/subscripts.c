#include "algo/product/subscripts.h"

#include "base/error.h"

#include <inttypes.h>
#include <string.h>

/* A symbol is a label before it is numbered: the capitals, the small letters, and then the axes of
 * the ellipsis, whose last one is always the last symbol, since they broadcast from the right. */
enum { CAPITALS = 26, LETTERS = 52, SYMBOLS = LETTERS + CUPOLA_MAX_DIMS, NONE = -1 };

/* The subscripts of one operand, or of the result. */
typedef struct term {
    int count;    /* of its letters, also those for which there is no room */
    int ellipsis; /* how many letters come before it, or NONE */
    uint8_t letters[CUPOLA_MAX_DIMS];
} term;

typedef struct subscript_reader {
    const char *text, *next;
    cpl_einsum *einsum;
    int ellipsis_ndim;
    uint64_t used, repeated; /* letters, in all the operands */
    int8_t labels[SYMBOLS];  /* or NONE */
} subscript_reader;

#define REFUSE(reader, format, ...) \
    cpl_fail(CUPOLA_ERROR_VALUE, "einsum \"%.200s\": " format, (reader)->text, __VA_ARGS__)

static int symbol_of(char letter) {
    if (letter >= 'A' && letter <= 'Z')
        return letter - 'A';
    return letter >= 'a' && letter <= 'z' ? CAPITALS + letter - 'a' : NONE;
}

static char letter_of(int symbol) {
    return (char)(symbol < CAPITALS ? 'A' + symbol : 'a' + symbol - CAPITALS);
}

/* Stops at a comma, an arrow or the end. */
static cupola_status read_term(subscript_reader *self, term *read) {
    read->count = 0;
    read->ellipsis = NONE;
    for (const char *at = self->next;; at++) {
        int symbol = symbol_of(*at);
        if (symbol != NONE) {
            if (read->count < CUPOLA_MAX_DIMS)
                read->letters[read->count] = (uint8_t)symbol;
            read->count++;
        } else if (*at == ',' || *at == '\0' || strncmp(at, "->", 2) == 0) {
            self->next = at;
            return CUPOLA_OK;
        } else if (read->ellipsis == NONE && strncmp(at, "...", 3) == 0) {
            read->ellipsis = read->count;
            at += 2;
        } else if (*at != ' ') {
            return REFUSE(self,
                          "the character at position %td is out of place; write letters and at "
                          "most one '...' for each operand, and '->' before those of the result",
                          at - self->text);
        }
    }
}

/* Gives a symbol for each of `ndim` axes, of which the ellipsis takes those with no letter. */
static void spell_out(const term *given, int ndim, uint8_t *symbols) {
    int before = given->ellipsis == NONE ? ndim : given->ellipsis, hidden = ndim - given->count;
    for (int d = 0; d < ndim; d++)
        symbols[d] = d < before            ? given->letters[d]
                     : d < before + hidden ? (uint8_t)(SYMBOLS - (before + hidden - d))
                                           : given->letters[d - hidden];
}

/* The factor's axes get symbols, which are made labels later. */
static cupola_status read_operand(subscript_reader *self, int index, const cupola_array *array) {
    term given;
    CPL_TRY(read_term(self, &given));
    bool is_last = index == self->einsum->factor_count - 1, has_next = *self->next == ',';
    if (is_last == has_next)
        return REFUSE(self, "the subscripts are for %s operands than the %d given",
                      has_next ? "more" : "fewer", self->einsum->factor_count);
    self->next += has_next;
    if (given.count > array->ndim || (given.count < array->ndim && given.ellipsis == NONE))
        return REFUSE(self,
                      "operand %d has the shape %s but %d subscripts; give one for each axis, or "
                      "'...' for the others",
                      index, cpl_shape_format(array->ndim, array->shape).text, given.count);
    for (int i = 0; i < given.count; i++) {
        self->repeated |= self->used & cpl_label_bit(given.letters[i]);
        self->used |= cpl_label_bit(given.letters[i]);
    }
    self->ellipsis_ndim = (int)cpl_max(self->ellipsis_ndim, array->ndim - given.count);
    self->einsum->factors[index].array = array;
    spell_out(&given, array->ndim, self->einsum->factors[index].axes);
    return CUPOLA_OK;
}

/* With no arrow, the result has the ellipsis and then the letters that occur once, sorted. */
static cupola_status read_result(subscript_reader *self, term *result) {
    if (*self->next == '\0') {
        result->count = result->ellipsis = 0;
        for (uint64_t once = self->used & ~self->repeated; once; once &= once - 1, result->count++)
            if (result->count < CUPOLA_MAX_DIMS)
                result->letters[result->count] = (uint8_t)__builtin_ctzll(once);
        return CUPOLA_OK;
    }
    self->next += strlen("->");
    CPL_TRY(read_term(self, result));
    if (*self->next != '\0')
        return REFUSE(self, "there is only one result, so \"%.20s\" cannot follow", self->next);
    if (result->ellipsis == NONE && self->ellipsis_ndim > 0)
        return REFUSE(
            self,
            "'...' stands for %d axes, so the result needs it too; to sum them, give them letters",
            self->ellipsis_ndim);
    return CUPOLA_OK;
}

static void add_label(subscript_reader *self, int symbol) {
    self->einsum->lengths[self->einsum->label_count] = 1;
    self->labels[symbol] = (int8_t)self->einsum->label_count++;
}

static cupola_status number_labels(subscript_reader *self, const term *result) {
    int ndim = result->count + self->ellipsis_ndim;
    int count = __builtin_popcountll(self->used) + self->ellipsis_ndim;
    if (ndim > CUPOLA_MAX_DIMS)
        return REFUSE(self, "the result has %d axes, and an array at most %d", ndim,
                      CUPOLA_MAX_DIMS);
    if (count > CPL_MAX_LABELS)
        return REFUSE(self, "there are %d different axes, but at most %d can be; merge some", count,
                      CPL_MAX_LABELS);
    uint8_t symbols[CUPOLA_MAX_DIMS];
    spell_out(result, ndim, symbols);
    memset(self->labels, NONE, sizeof self->labels);
    self->einsum->ndim = ndim;
    self->einsum->label_count = 0;
    for (int d = 0; d < ndim; d++) {
        if (symbols[d] < LETTERS && !(self->used & cpl_label_bit(symbols[d])))
            return REFUSE(self, "the result has '%c', which no operand has", letter_of(symbols[d]));
        if (self->labels[symbols[d]] != NONE)
            return REFUSE(self, "the result has '%c' more than once", letter_of(symbols[d]));
        add_label(self, symbols[d]);
    }
    for (uint64_t rest = self->used; rest; rest &= rest - 1)
        if (self->labels[__builtin_ctzll(rest)] == NONE)
            add_label(self, __builtin_ctzll(rest));
    return CUPOLA_OK;
}

static cupola_status refuse_length(const subscript_reader *self, int index, int axis,
                                   int64_t length) {
    const cpl_factor *factor = &self->einsum->factors[index];
    const char letter[] = {letter_of(factor->axes[axis] % LETTERS), '\0'};
    return REFUSE(self,
                  "operand %d has the shape %s, but its axis %d is '%s', whose length elsewhere is "
                  "%" PRId64,
                  index, cpl_shape_format(factor->array->ndim, factor->array->shape).text, axis,
                  factor->axes[axis] < LETTERS ? letter : "...", length);
}

/* A length of 1 broadcasts between operands, but not along a diagonal. */
static cupola_status label_axes(subscript_reader *self, int index) {
    cpl_factor *factor = &self->einsum->factors[index];
    int64_t own_lengths[CPL_MAX_LABELS];
    cpl_label_set seen = 0;
    factor->labels = 0;
    for (int d = 0; d < factor->array->ndim; d++) {
        uint8_t label = (uint8_t)self->labels[factor->axes[d]];
        int64_t length = factor->array->shape[d], *common = &self->einsum->lengths[label];
        if (seen & cpl_label_bit(label) && length != own_lengths[label])
            return refuse_length(self, index, d, own_lengths[label]);
        if (length != 1 && *common != 1 && length != *common)
            return refuse_length(self, index, d, *common);
        seen |= cpl_label_bit(label);
        own_lengths[label] = length;
        factor->axes[d] = label;
        if (length != 1) {
            *common = length;
            factor->labels |= cpl_label_bit(label);
        }
    }
    return CUPOLA_OK;
}

cupola_status cpl_einsum_parse(const char *subscripts, int count,
                               const cupola_array *const *operands, cpl_einsum *einsum) {
    subscript_reader self = {subscripts, subscripts, einsum};
    term result;
    einsum->factor_count = count;
    for (int i = 0; i < count; i++)
        CPL_TRY(read_operand(&self, i, operands[i]));
    CPL_TRY(read_result(&self, &result));
    CPL_TRY(number_labels(&self, &result));
    for (int i = 0; i < count; i++)
        CPL_TRY(label_axes(&self, i));
    return CUPOLA_OK;
}
