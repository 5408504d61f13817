/* NumPy 2's choice of types for each elementwise operation. */
#ifndef CPL_LAYOUT_TYPING_H
#define CPL_LAYOUT_TYPING_H

#include <cupola/elementwise.h>

enum { CPL_MAX_OPERANDS = 3 };

/* The file of kernels/cupola/op that has an operation's device function. */
typedef enum cpl_op_header { CPL_HEADER_BASIC, CPL_HEADER_MATH } cpl_op_header;

/* A row of CUPOLA_OP_TABLE. */
typedef struct cpl_op_facts {
    const char *name;
    int operands;
    unsigned rule;
    cpl_op_header header;
} cpl_op_facts;

/* A power of signed integers, whose third operand is the address of a cpl_bad_index. Only the
 * library makes it. */
enum { CPL_OP_CHECKED_POW = 252 };
/* From here on, the codes of generated programs are no cupola_op. */
enum { CPL_FIRST_OWN_CODE = 240 };

/* NULL if `op` is none. */
const cpl_op_facts *cpl_op_find(cupola_op op);

typedef struct cpl_typing {
    cupola_op op; /* perhaps a cheaper one, of the first operand alone, with the same result */
    cupola_dtype operands[CPL_MAX_OPERANDS]; /* what each is converted to first */
    cupola_dtype result;
} cpl_typing;

/* `given` holds each operand's dtype and weakness, and the value of those that are numbers;
 * `is_number` has a bit for each of those. A weak number may be moved into the type's range where
 * that changes no result. */
cupola_status cpl_typing_resolve(cupola_op op, cupola_scalar *given, unsigned is_number,
                                 cpl_typing *typing);

#endif
