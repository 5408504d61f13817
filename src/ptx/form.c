#include "ptx/form.h"

#include <string.h>

#define TYPE_FACTS(name, bits, kind) {#name, bits, kind},
const struct ptx_type_facts cpl_ptx_types[PTX_TYPE_COUNT] = {PTX_TYPES(TYPE_FACTS)};

#define MODIFIER_NAME(name) #name,
static const char *const modifier_names[] = {PTX_MODIFIERS(MODIFIER_NAME)};

static bool is_named(const char *wanted, const char *name, size_t length) {
    return wanted[0] == name[0] && strncmp(wanted, name, length) == 0 && wanted[length] == '\0';
}

ptx_type cpl_ptx_type_named(const char *name, size_t length) {
    for (int type = PTX_pred; type < PTX_TYPE_COUNT; type++)
        if (is_named(cpl_ptx_types[type].name, name, length))
            return (ptx_type)type;
    return PTX_none;
}

static bool add_part(ptx_form *form, const char *part, size_t length) {
    ptx_type type = cpl_ptx_type_named(part, length);
    if (type != PTX_none && form->type_count < sizeof form->types) {
        form->types[form->type_count++] = (uint8_t)type;
        return true;
    }
    for (unsigned i = 0; i < PTX_MOD_COUNT; i++)
        if (is_named(modifier_names[i], part, length)) {
            form->modifiers[i / 64] |= (uint64_t)1 << (i % 64);
            return true;
        }
    return false;
}

ptx_form cpl_ptx_form_of(const char *opcode) {
    ptx_form form = {.is_known = true};
    /* What follows "::", as in "shared::cta" or "L2::128B", changes no result on one block. */
    for (const char *dot = strchr(opcode, '.'); dot; dot = strchr(dot + 1, '.'))
        form.is_known &= add_part(&form, dot + 1, strcspn(dot + 1, ".:"));
    return form;
}
